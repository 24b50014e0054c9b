"""A small CMake project, changes to it, and the wheels and job logs of its builds."""

from pathlib import Path

from tests.support.wheels import library, wheel

_ROOT = "cmake_minimum_required(VERSION 3.24)\nproject(p C)\nadd_library({} STATIC a.c)\nadd_subdirectory(app)\n"
PROJECT = {
    "CMakeLists.txt": _ROOT.format("engine"),
    "app/CMakeLists.txt": "add_executable(app main.c)\ntarget_link_libraries(app PRIVATE engine)\n",
    "README.md": "A project.\n",
    "a.c": "int engine;\n",
    "app/main.c": "int main;\n",
}
HALF_A_RENAME = {"CMakeLists.txt": _ROOT.format("motor")}
HARMLESS = {"CMakeLists.txt": PROJECT["CMakeLists.txt"] + "# a remark\n"}
DOCS_ONLY = {"README.md": "A fine project.\n"}
CONFIG = ".github/wheeltapper.toml"


def wheel_needing(folder, *names, **tags):
    """A wheel with one error for each name: it needs a library of that name, which nothing provides."""
    return wheel(Path(folder, "+".join(names) or "sound"), {"pkg/core.so": library(needs=names)}, **tags)


def job_log(*lines):
    """The log of a job whose one step printed the lines and failed."""
    step = ["##[group]Run pytest", "pytest", "##[endgroup]", *lines, "##[error]Process completed with exit code 1."]
    return "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in step)


def failed_tests(*names):
    return job_log(*(f"FAILED tests/test_a.py::{name} - AssertionError: no" for name in names))
