"""The launcher's logic, on a stand-in project with a stand-in torch and micromamba."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from conftest import ROOT
from mpsgate.launcher.setup import build_for_this_process, cmake_setting

# The "program" is a script that prints its text, its Python and its arguments.
PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(stand_in NONE)
if(DEFINED MPSGATE_PLAIN_ABI)
  file(APPEND $ENV{LOG} "plain ${MPSGATE_PLAIN_ABI}\\n")
  return()
endif()
add_custom_command(OUTPUT bin/mpsgate VERBATIM DEPENDS harness/text
  COMMAND sh ${PROJECT_SOURCE_DIR}/harness/compile ${PROJECT_SOURCE_DIR}/harness/text)
add_custom_target(program ALL DEPENDS bin/mpsgate)
"""
COMPILE = """
echo build >> "$LOG"
echo '#!/bin/sh' > bin/mpsgate
while [ -e "$LOG.hold" ]; do sleep 0.02; done
if grep -q error "$1"; then exit 1; fi
echo "echo $(cat "$1")"' "$MPSGATE_PYTHON" "$@"; exit ${STATUS:-0}' >> bin/mpsgate
chmod +x bin/mpsgate
"""
MICROMAMBA = """#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
prefix=$2; shift 2
echo "create $*" >> "$LOG"
mkdir -p "$prefix/bin"
case "$*" in
  *9.9.9*) exit 1 ;;
  *cmake*) ln -s "$TOOLS/cmake" "$TOOLS/ninja" "$prefix/bin" ;;
  *) cp -RP "$VENV/." "$prefix" ;;
esac
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins model Linux")


def make_python(folder, torch=None):
    """A virtual environment, whose torch raises if it is ever imported."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = next(folder.glob("lib/python3*/site-packages"))
    for module in ("expecttest", "hypothesis", "numpy", "pytest"):
        (packages / f"{module}.py").touch()
    if torch:
        (packages / "torch" / "lib").mkdir(parents=True)
        (packages / "torch" / "__init__.py").write_text("raise SystemExit('imported torch')")
        change_torch(folder, torch)
    return folder / "bin" / "python"


def change_torch(folder, version, written=None):
    torch = next(folder.glob("lib/python3*/site-packages/torch"))
    (torch / "version.py").write_text(f"__version__ = '{version}'\n")
    (torch / "lib" / "libtorch_cpu.so").write_text(version)
    if written:
        os.utime(torch / "lib" / "libtorch_cpu.so", (written, written))


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "check out"
        self.cache = folder / "the cache"
        self.log = folder / "log"
        shutil.copytree(ROOT / "harness" / "python", self.root / "harness" / "python")
        for name in ("gate", "environment.yml"):
            shutil.copy(ROOT / name, self.root)
        (self.root / "CMakeLists.txt").write_text(PROJECT)
        (self.root / "harness" / "compile").write_text(COMPILE)
        self.edit("one")
        self.python = make_python(folder / "active", torch="2.12.0")
        make_python(folder / "released", torch="2.13.0")
        self.micromamba = self.python.with_name("micromamba")
        self.micromamba.write_text(MICROMAMBA)
        self.micromamba.chmod(0o755)
        self.env = {
            "PATH": f"{self.python.parent}:/usr/bin:/bin",
            "HOME": str(folder),
            "LOG": str(self.log),
            "MPSGATE_CACHE_DIR": str(self.cache),
            "TOOLS": str(Path(cmake_setting(build_for_this_process(), "CMAKE_COMMAND")).parent),
            "VENV": str(folder / "released"),
        }

    def edit(self, text):
        (self.root / "harness" / "text").write_text(text)

    def start(self, *arguments, **env):
        return subprocess.Popen(
            [self.root / "gate", *arguments],
            env=self.env | env,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def gate(self, *arguments, **env):
        process = self.start(*arguments, **env)
        output = process.communicate(timeout=60)
        return subprocess.CompletedProcess(arguments, process.returncode, *output)

    def text(self, *arguments):
        done = self.gate(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()[0]

    def count(self, step):
        return self.log.read_text().count(step) if self.log.exists() else 0

    def start_held_build(self):
        """A launcher that is in the middle of writing its program."""
        builds = self.count("build\n")
        self.log.with_suffix(".hold").touch()
        process = self.start()
        deadline = time.monotonic() + 60
        while self.count("build\n") == builds:
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        return process

    def release(self):
        self.log.with_suffix(".hold").unlink()

    @property
    def build(self):
        (folder,) = filter(Path.is_dir, self.cache.glob("build-*"))
        return folder


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "Zoë's Mac")


def test_builds_once_and_passes_arguments_and_status_through(project):
    cold = project.gate()
    assert cold.stdout == f"one {project.python}3 run\n"
    warm = project.gate("report", "a b", "--torch", STATUS="3")
    assert (warm.returncode, warm.stderr) == (3, "")
    assert warm.stdout == f"one {project.python}3 report a b --torch\n"
    assert (project.count("create"), project.count("build\n")) == (1, 1)
    for part in ("MPSGATE_TESTS", "MPSGATE_GRAPH"):
        assert cmake_setting(project.build, part) == "OFF"


def test_rebuilds_for_changed_contents_but_not_for_changed_times(project):
    project.text()
    (project.root / "harness" / "text").touch()
    assert project.gate().stderr == ""
    project.edit("two")
    assert project.text() == "two"


def test_rebuilds_for_the_bindings_but_not_for_the_package_beside_them(project):
    project.text()
    (project.root / "harness" / "python" / "mpsgate" / "new.py").touch()
    assert project.gate().stderr == ""
    (project.root / "harness" / "python" / "bindings" / "new.cpp").touch()
    assert "building" in project.gate().stderr


def test_a_failed_build_never_runs_the_old_program(project):
    project.text()
    project.edit("error")
    for _ in range(2):
        failed = project.gate()
        assert (failed.returncode, failed.stdout) == (2, "")
        assert "the build failed" in failed.stderr.splitlines()[-1]
    project.edit("one")
    assert project.text() == "one"


def test_each_torch_release_has_its_own_build_and_each_abi_one_without_torch(project):
    project.text()
    change_torch(project.folder / "active", "2.14.0")
    assert "building for torch 2.14.0" in project.gate().stderr
    assert (project.count("build\n"), project.count("plain")) == (2, 1)
    (library,) = project.folder.glob("active/lib/python3*/site-packages/torch/lib")
    (library / "libc10.so").write_text("_ZN3c105Error11add_contextENSt7__cxx1112basic_string")
    project.text()
    assert (project.count("plain 0"), project.count("plain 1")) == (1, 1)


def test_a_torch_rebuilt_in_place_builds_incrementally_unless_it_went_back(project):
    project.text()
    marker = project.build / "marker"
    marker.touch()
    change_torch(project.folder / "active", "2.12.0+git1", written=time.time() + 5)
    assert "building" in project.gate().stderr
    assert marker.exists()
    change_torch(project.folder / "active", "2.12.0+git0", written=1e9)
    assert project.text() == "one"
    assert not marker.exists()


def test_the_pinned_release_stands_in_for_a_missing_torch(project):
    shutil.rmtree(next(project.folder.glob("active/lib/python3*/site-packages/torch")))
    assert str(project.cache / "torch-2.13.0") in project.gate().stdout
    assert project.count("pytorch-cpu==2.13.0") == 1


def test_torch_and_python_options_choose_the_build(project):
    assert str(project.cache / "torch-2.8.0") in project.gate("--torch=2.8", "list").stdout
    for spelling in ("released", "released/bin/python"):
        assert "released/bin/python list" in project.gate("--python", spelling, "list").stdout


def test_a_nested_launcher_leaves_the_outer_build_behind(project):
    nested = project.gate("python", "-m", "mpsgate", "--torch", "2.9.1", "list")
    assert str(project.cache / "torch-2.9.1") in nested.stdout
    assert project.count("build\n") == 2


def test_a_given_build_folder_is_used_as_it_is(project):
    project.text()
    project.edit("two")
    assert project.gate(MPSGATE_BUILD_DIR=str(project.build)).stdout.startswith("one")


@pytest.mark.parametrize("kill", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_is_finished_later(project, kill):
    process = project.start_held_build()
    os.killpg(process.pid, kill)
    project.release()
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode != 0
    assert project.text() == "one"


@pytest.mark.parametrize("first_is_killed", [False, True])
def test_two_launchers_share_one_build(project, first_is_killed):
    first = project.start_held_build()
    if first_is_killed:
        first.kill()  # its compiler lives on
    second = project.start()
    assert "waiting for another mpsgate" in second.stderr.readline()
    project.release()
    assert second.communicate(timeout=60)[0].startswith("one")
    assert first.communicate(timeout=60)[0].startswith("" if first_is_killed else "one")
    assert project.count("build\n") == 1


@pytest.mark.parametrize(
    "patterns",
    [
        ["build-*/bin/mpsgate"],
        ["build-*/bin/mpsgate", "build-*/CMakeCache.txt", "build-*/build.ninja"],
        ["build-*.json"],
        ["tools-*.json"],
        ["tools-*/bin/ninja"],
    ],
    ids=" ".join,
)
def test_damage_is_repaired(project, patterns):
    project.text()
    for pattern in patterns:
        (file,) = project.cache.glob(pattern)
        file.unlink()
        file.write_text('{"facts')
    repaired = project.gate()
    assert repaired.stdout.startswith("one")
    assert repaired.stderr
    assert project.gate().stderr == ""


def test_a_stamp_of_the_wrong_shape_is_no_stamp(project):
    project.text()
    for stamp in project.cache.glob("*.json"):
        stamp.write_text(json.dumps({"facts": 1, "files": []}))
    assert project.text() == "one"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--torch"], "--torch needs a value"),
        (["--torch", "run"], "--torch takes a release"),
        (["--torch", "../2.13.0"], "--torch takes a release"),
        (["--torch", "2.5.1"], "older than 2.6"),
        (["--torch", "2.8.0", "--python", "x"], "give one --torch or one --python"),
        (["--python", "nowhere/python"], "cannot run"),
        (["--python", "/bin/true"], "not a working Python"),
        (["test", "typo"], "unknown check 'typo'"),
    ],
)
def test_bad_usage_is_one_line_and_exit_2(project, arguments, message):
    done = project.gate(*arguments)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert message in line


def test_a_release_that_does_not_install_is_tried_again(project):
    for _ in range(2):
        done = project.gate("--torch", "9.9.9")
        assert done.returncode == 2
        assert done.stderr.endswith("could not install torch 9.9.9\n")


def test_a_release_that_conda_forge_lacks_comes_from_the_official_wheel(project):
    pip = next(project.folder.glob("released/lib/python3*/site-packages")) / "pip.py"
    pip.write_text("import os, sys; print('pip', *sys.argv[1:], file=open(os.environ['LOG'], 'a'))")
    assert project.gate("--torch", "9.9.9").returncode == 0
    assert project.count(" torch==9.9.9") == 1


def test_a_chosen_python_without_torch_is_not_replaced(project):
    done = project.gate("--python", make_python(project.folder / "bare"))
    assert done.returncode == 2
    assert "has no torch" in done.stderr


def test_missing_micromamba_gets_its_install_command(project):
    if shutil.which("micromamba", path="/usr/bin:/bin"):
        pytest.skip("micromamba is among the system's programs")
    project.micromamba.unlink()
    done = project.gate()
    assert done.returncode == 2
    assert "micromamba is missing, as are mamba and conda; install it with" in done.stderr


@pytest.mark.parametrize("name", ["mamba", "conda"])
def test_another_installer_serves_in_its_place(project, name):
    project.micromamba.rename(project.micromamba.with_name(name))
    assert project.text() == "one"
    asked = project.log.read_text()
    assert "clangxx=22" in asked and "sel(" not in asked


def test_an_installed_copy_reuses_the_same_build_and_rebuilds_for_a_new_torch(project):
    project.text()
    (packages,) = project.folder.glob("active/lib/python3*/site-packages")
    shutil.copytree(project.root / "harness" / "python" / "mpsgate", packages / "mpsgate")
    shutil.copytree(project.root, packages / "mpsgate" / "_source")

    def installed():
        command = [project.python, "-m", "mpsgate"]
        return subprocess.run(command, env=project.env, capture_output=True, text=True).stdout

    assert installed().startswith("one")
    assert project.count("build\n") == 1
    project.edit("two")
    project.text()
    assert installed().startswith("one")
    assert project.count("build\n") == 3
    change_torch(project.folder / "active", "2.14.0")
    assert installed().startswith("one")
    assert project.count("build\n") == 4


def test_rerun_commands_name_the_chosen_torch(project):
    script = "import os; print(os.environ['MPSGATE_COMMAND'])"
    words = project.gate("--torch", "2.8.0", "python", "-c", script).stdout.splitlines()
    assert words == [str(project.root / "gate"), "--torch", "2.8.0"]
