"""Checks what a cross-compiled Mac build takes from outside: check_imports.py BUILD TORCH_LIB."""

import re
import subprocess
import sys
from pathlib import Path

# The linker has bound all that torch's wheel, libSystem and the project define. Only these
# libraries were kept from it: libc++, the Objective-C frameworks, Python, and our dependencies.
ELSEWHERE = re.compile(
    r"([\w -]+ )?(std|__cxxabiv1|pugi|simdjson|testing|toml)::"
    r"|operator (new|delete)|typeinfo for (\w+ )*\w+\*?$"
    r"|_*(cxa_|dynamic_cast|gxx_|objc_|CFConstantString|isPlatformVersion)"
    r"|_*(sel_|OBJC_CLASS_\$_(NS|MTL)|Py|XXH)"
)
TORCH = re.compile(r"(^|> )(at|c10|caffe2|torch|mpsgate)::")


def output_of(*command: str | Path, feed: str = "") -> list[str]:
    done = subprocess.run(command, input=feed, check=True, capture_output=True, text=True)
    return done.stdout.splitlines()


def imports_of(binary: Path) -> list[tuple[str, str]]:
    """Each symbol, and the library that it is bound to, or nothing."""
    pattern = r".*?external (.*) \((?:from (\S+)|dynamically looked up)\)"
    lines = output_of("llvm-nm", "--undefined-only", "--format=darwin", binary)
    lines = output_of("llvm-cxxfilt", "--strip-underscore", feed="\n".join(lines))
    return [(found[1], found[2] or "") for line in lines if (found := re.fullmatch(pattern, line))]


def selectors_of(binary: Path) -> set[str]:
    lines = output_of("llvm-objdump", "--macho", "--section=__TEXT,__objc_methname", binary)
    return {line.split()[-1] for line in lines if re.match(r"[0-9a-f]{16}\s+\S", line)}


def main(build: Path, torch: Path) -> int:
    binaries = [*build.glob("bin/*"), *build.glob("lib/*.dylib"), *build.glob("lib/*.so")]
    problems = []
    from_torch = set()
    for binary in binaries:
        for symbol, library in imports_of(binary):
            if library.startswith(("libc10", "libtorch")):
                from_torch.add(symbol)
            elif not library and (TORCH.search(symbol) or not ELSEWHERE.match(symbol)):
                problems.append(f"{binary.name} needs {symbol}, which the wheel does not export")

    # Our Metal headers are a stand-in. torch was compiled against Apple's.
    selectors = selectors_of(build / "lib/libmpsgate_metal.dylib")
    # NSObject's own `new` is a function call there.
    unknown = selectors - {"new"} - selectors_of(torch / "libtorch_cpu.dylib")
    problems += [f"torch itself never sends the message {name}" for name in sorted(unknown)]
    if not from_torch or not selectors:
        problems.append("found no imports to check")

    print(
        "\n".join(problems)
        or f"{len(binaries)} arm64 binaries link. The wheel exports all {len(from_torch)} torch "
        f"symbols that they import, and uses all {len(selectors)} of their Objective-C selectors."
    )
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
