"""Builds the C++ with sanitizers, and runs the harness's tests on that build.

./gate python tests/sanitize.py [address,undefined | thread]
"""

import subprocess
import sys
from pathlib import Path

from mpsgate.launcher.build import job_count
from mpsgate.launcher.setup import cmake_setting, prepare
from mpsgate.launcher.sources import ROOT

INHERITED = ["CMAKE_CXX_COMPILER", "CMAKE_MAKE_PROGRAM", "CMAKE_PREFIX_PATH"]
INHERITED += ["MPSGATE_PYTHON", "MPSGATE_SEEDS"]
PROGRAMS = ["plain_tests", "supervisor_tests", "engine_tests"]
PROGRAMS += ["faults_tests"] if sys.platform == "linux" else []
LIBRARIES = ["mirror_backend", "minimal_backend", "scripted_suites"]
LIBRARIES += ["mpsgate_simulator"] if sys.platform == "linux" else []
TOPICS = ["batches", "command_line", "devices", "stress", "workers"]
TESTS = [f"tests/test_{topic}.py" for topic in TOPICS]

# A finding must not read as the 1 of a gate that failed as its test expects.
STOP = "halt_on_error=1:exitcode=99"
OPTIONS = {
    # libtorch is not instrumented: it shares vectors with us, and keeps its registries.
    "ASAN_OPTIONS": f"{STOP}:detect_container_overflow=0:detect_leaks=0",
    "UBSAN_OPTIONS": f"{STOP}:print_stacktrace=1",
    "TSAN_OPTIONS": f"{STOP}:ignore_noninstrumented_modules=1:die_after_fork=0",
}


def build(plain: Path, folder: Path, sanitizers: str) -> None:
    """With the toolchain, the torch and the seed calls of the plain build."""
    cmake = cmake_setting(plain, "CMAKE_COMMAND")
    flags = f"-O1 -g1 -fsanitize={sanitizers} -fno-sanitize=vptr -fno-sanitize-recover=all"
    settings = {name: cmake_setting(plain, name) for name in INHERITED}
    settings |= {"CMAKE_BUILD_TYPE": "Sanitize", "CMAKE_CXX_FLAGS": flags, "MPSGATE_TESTS": "ON"}
    options = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run([cmake, "-S", ROOT, "-B", folder, "-G", "Ninja", *options], check=True)
    targets = ["mpsgate", *PROGRAMS, *LIBRARIES]
    subprocess.run([cmake, "--build", folder, f"-j{job_count()}", "-t", *targets], check=True)


def main() -> int:
    sanitizers = sys.argv[1] if len(sys.argv) > 1 else "address,undefined"
    folder = ROOT / "build" / sanitizers.replace(",", "-")
    plain = prepare(sys.executable, tests=True)
    build(plain.build, folder, sanitizers)
    env = {**plain.env, **OPTIONS, "MPSGATE_BUILD_DIR": str(folder)}
    # The leak oracle cannot measure a sanitizer's heap.
    options = ["--gtest_brief=1", "--gtest_filter=-LeakOracle.*"]
    commands = [[folder / "bin" / program, *options] for program in PROGRAMS]
    commands.append([sys.executable, "-m", "pytest", *TESTS])
    statuses = [subprocess.run(command, cwd=ROOT, env=env).returncode for command in commands]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
