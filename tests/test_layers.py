"""The build keeps includes to the design's flow, and clang-tidy sees into its unity files."""

import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ROOT
from mpsgate.launcher.setup import cmake_setting
from mpsgate.launcher.units import Unit, compiled_units, tidy

ENGINE = {"harness/core", "oracles", "fixtures", "harness/engine"}
MAY_INCLUDE = {
    "harness/core": {"harness/core"},
    "reports": {"harness/core", "reports"},
    "harness/runner": {"harness/core", "reports", "harness/runner"},
    "fixtures": {"fixtures"},
    "oracles": {"harness/core", "oracles"},
    "harness/engine": ENGINE,
    "suites": {*ENGINE, "suites"},
    "harness/python": {*ENGINE, "suites", "reports", "harness/python"},
    "harness/gtest": {*ENGINE, "suites", "reports", "harness/runner", "harness/gtest"},
}


def units_of(build, folder):
    units = [unit for unit in compiled_units(build) if unit.files[0].is_relative_to(ROOT / folder)]
    return [unit for unit in units if unit.files[0].parent.name != "program"]


def search_path(flags):
    joined = "\n".join(flags).replace("-isystem\n", "-isystem").split("\n")
    return tuple(flag for flag in joined if flag.startswith(("-I", "-isystem", "-idirafter")))


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_an_include_against_the_flow_is_refused(build, tmp_path, folder):
    searches = {search_path(unit.flags) for unit in units_of(build, folder)}
    assert searches
    for search in searches:
        for other in MAY_INCLUDE:
            (tmp_path / "probe.cpp").write_text(f'#include "{other}/CMakeLists.txt"\n')
            command = [cmake_setting(build, "CMAKE_CXX_COMPILER"), "-E", *search, "probe.cpp"]
            said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
            refused = "file not found" in said or "No such file" in said
            assert refused == (other not in MAY_INCLUDE[folder]), other


@pytest.mark.skipif(sys.platform == "darwin", reason="clang-tidy cannot read Apple's headers")
def test_clang_tidy_names_the_file_and_line_of_a_finding(build, tmp_path):
    files = [tmp_path / "first.cpp", tmp_path / "second.cpp"]
    files[0].write_text("\nint* none() { return 0; }\n")
    files[1].write_text("\n\nusing std::vector;\n")
    program = Path(cmake_setting(build, "CMAKE_COMMAND")).with_name("clang-tidy")
    said = tidy(program, Unit(files, units_of(build, "harness/core")[0].flags))
    assert f"{files[0]}:2:22: error: use nullptr" in said
    assert f"{files[1]}:3:12: error: using decl 'vector' is unused" in said
