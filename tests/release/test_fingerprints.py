"""Findings keep the fingerprints and JSON keys that release 42a0c60 gave them. It wrote `fingerprints.json`."""

import json
from pathlib import Path

from tests.support.cli import json_report
from tests.support.repos import Repo
from tests.support.wheels import KERNEL_TABLE, library, wheel

RELEASED = Path(__file__).with_name("fingerprints.json")
NEW_GLIBC = '#include <unistd.h>\nextern "C" int id() { return gettid(); }'
REGISTER = 'extern "C" int register_plugin() { return 1; }'

BASE = """cmake_minimum_required(VERSION 3.20)
project(p C)
add_library(engine STATIC a.c)
add_library(parts STATIC b.c)
install(TARGETS engine parts EXPORT p)
install(EXPORT p NAMESPACE p:: DESTINATION lib)
add_subdirectory(app)
"""
APP = """add_executable(app main.c)
target_link_libraries(app PRIVATE engine)
# engine comes first
add_custom_command(TARGET app POST_BUILD COMMAND echo $<TARGET_FILE:parts>)
"""
ADDED = """add_library(parts INTERFACE)
target_link_libraries(parts INTERFACE pieces)
add_library(shipped SHARED c.c)
target_link_libraries(shipped PRIVATE banned)
set_target_properties(shipped PROPERTIES INSTALL_RPATH "/opt/vendor/lib")
install(TARGETS shipped)
"""


def wheel_report(folder):
    members = {
        "pkg/_a.cpython-311-x86_64-linux-gnu.so": library(
            KERNEL_TABLE + REGISTER,
            needs=["libgone.so.1", "libhelp-1a2b3c4d.so", "libtorch_cuda.so"],
            runpath="/home/runner/work/build:/usr/local/cuda/lib64:lib:$ORIGIN/../../../..",
        ),
        "pkg/_b.cpython-310-x86_64-linux-gnu.so": library(KERNEL_TABLE + REGISTER, flags=["-Wl,-z,execstack"]),
        "pkg/_c.so": library('extern "C" int register_plugin(); int use() { return register_plugin(); }'),
        "pkg/lib/libhelp-1a2b3c4d.so": library(NEW_GLIBC),
    }
    (folder / "config.toml").write_text("[dependency]\ncpu-only-torch = true")
    wheel(folder / "dist", members)
    wheel(folder / "dist", {"other/libcore.so": library()}, name="other", platform="manylinux_2_28_aarch64")
    return json_report("wheel", folder / "dist", "--offline", "--config", folder / "config.toml")[1]


def source_report(folder):
    repo = Repo(folder / "repo")
    files = dict.fromkeys(["a.c", "b.c", "c.c", "app/main.c"], "")
    files[".github/wheeltapper.toml"] = "[[forbidden-link]]\nlibrary = 'banned'"
    base = repo.commit({**files, "CMakeLists.txt": BASE, "app/CMakeLists.txt": APP, "pack.sh": "cp out/libengine.a ."})
    head = (
        BASE.replace("engine", "motor")
        .replace("parts", "pieces")
        .replace("add_subdirectory", ADDED + "add_subdirectory")
    )
    repo.commit({"CMakeLists.txt": head, "app/CMakeLists.txt": "cmake_minimum_required(VERSION 3.25)\n" + APP})
    return json_report("cmake", "--repo", repo.path, "--base", base, "--head", "HEAD")[1]


def summary(folder):
    reports = [wheel_report(folder), source_report(folder)]
    findings = [finding for report in reports for finding in report["findings"]]
    return {
        "report keys": sorted(reports[0]),
        "finding keys": sorted(findings[0]),
        "findings": sorted(f"{one['rule']} {one['path']} {one['subject']} {one['fingerprint']}" for one in findings),
    }


def test_released_findings_are_still_given_under_the_same_fingerprints(tmp_path):
    now = summary(tmp_path)
    for key, released in json.loads(RELEASED.read_text()).items():
        assert set(released) <= set(now[key])
