"""Made-up CMake trees at a usual size and at ten times that. Time and memory may grow no faster than the job."""

import json
import subprocess
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from bench.common import WHEELTAPPER, Command, Row, scaling_row

_TOP = "cmake_minimum_required(VERSION 3.24)\nproject(demo C)\n"
_CALLS = 300

# The files of a tree whose renamed parts start with this prefix, and how many faults the renames cause.
Make = Callable[[int, str], tuple[dict[str, str], int]]


def rows() -> Iterator[Row]:
    yield scaling_row("CMake files", 300, partial(_prepare, make=_files))
    yield scaling_row("levels of wrappers", 6, partial(_prepare, make=_wrappers))
    yield scaling_row("stale uses", 1000, partial(_prepare, make=_uses))
    yield scaling_row("renamed targets", 100, partial(_prepare, make=_renames))
    yield scaling_row("options, one in ten renamed", 200, partial(_prepare, make=_options))
    yield scaling_row("listed files, one in ten moved", 1000, partial(_prepare, make=_listed_files))


def commit(repo: Path, files: Mapping[str, bytes], parent: str | None = None, *, whole: bool = False) -> None:
    """Add a commit to `main`. Its tree has the parent's other files too, unless `whole` is set."""
    stream = [b"commit refs/heads/main\ncommitter bench <bench@example.invalid> 2000000000 +0000\ndata 0\n"]
    stream += [f"from {parent}\n".encode()] if parent else []
    stream += [b"deleteall\n"] if whole else []
    stream += [b"M 644 inline %b\ndata %d\n%b\n" % (path.encode(), len(data), data) for path, data in files.items()]
    subprocess.run(["git", "-C", repo, "fast-import", "--quiet"], input=b"".join(stream), check=True)


def _prepare(repo: Path, size: int, make: Make) -> Command:
    subprocess.run(["git", "init", "-q", "--bare", repo], check=True)
    for prefix, parent in (("old", None), ("new", "refs/heads/main^0")):
        files, faults = make(size, prefix)
        commit(repo, {path: text.encode() for path, text in files.items()}, parent, whole=True)
    command: Command = [WHEELTAPPER, "cmake", "--repo", repo, "--base", "main^", "--head", "main", "--format", "json"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    found = sum(finding["severity"] != "note" for finding in report["findings"])
    # Giving up early would look fast.
    if found != faults or report["unchecked"]:
        raise RuntimeError(f"found {found} of {faults} faults; unchecked: {report['unchecked'][:1]}")
    return command


def _files(count: int, prefix: str) -> tuple[dict[str, str], int]:
    files = {
        f"lib{n}/CMakeLists.txt": f"set(sources a.c b.c)\nif(FAST)\n  list(APPEND sources fast.c)\nendif()\n"
        f"add_library(lib{n} STATIC ${{sources}})\ntarget_compile_options(lib{n} PRIVATE -Wall)\n"
        f"target_link_libraries(lib{n} PUBLIC {f'lib{n // 2}' if n else 'old'})\ninstall(TARGETS lib{n} EXPORT demo)\n"
        for n in range(count)
    }
    folders = "".join(f"add_subdirectory(lib{n})\n" for n in range(count))
    export = "install(EXPORT demo DESTINATION lib)\n"
    return {**files, "CMakeLists.txt": f"{_TOP}add_library({prefix} STATIC core.c)\n{folders}{export}"}, 1


def _wrappers(depth: int, prefix: str) -> tuple[dict[str, str], int]:
    levels = "".join(
        f'function(wrap{n})\n  cmake_parse_arguments(A "" NAME DEPS ${{ARGN}})\n'
        f"  wrap{n + 1}(NAME ${{A_NAME}} DEPS ${{A_DEPS}})\nendfunction()\n"
        for n in range(depth)
    )
    last = f"function(wrap{depth} _ name _ dep)\nadd_executable(${{name}} m.c)\n"
    last += "target_link_libraries(${name} ${dep})\nendfunction()\n"
    calls = "".join(f"wrap0(NAME app{n} DEPS old)\n" for n in range(_CALLS))
    return {"CMakeLists.txt": f"{_TOP}add_library({prefix} STATIC core.c)\n{levels}{last}{calls}"}, _CALLS


def _uses(count: int, prefix: str) -> tuple[dict[str, str], int]:
    half = range(count // 2)
    links = "".join(f"add_executable(app{n} m.c)\ntarget_link_libraries(app{n} old)\n" for n in half)
    script = "".join(f"cp build/libold.a dist/{n}/\n" for n in half)
    return {"CMakeLists.txt": f"{_TOP}add_library({prefix} STATIC core.c)\n{links}", "ci.sh": script}, count


def _renames(count: int, prefix: str) -> tuple[dict[str, str], int]:
    numbers = range(count)
    libraries = "".join(f"add_library({prefix}{n} STATIC {n}.c)\ntarget_link_libraries(app old{n})\n" for n in numbers)
    script = "".join(f"cmake --build out --target old{n}\n" for n in numbers)
    return {"CMakeLists.txt": f"{_TOP}add_executable(app m.c)\n{libraries}", "ci.sh": script}, 2 * count


def _options(count: int, prefix: str) -> tuple[dict[str, str], int]:
    """Each option decides on a library and on its use, and a script sets all of them by their old names."""
    names = [f"DEMO_{'OLD' if n % 10 else prefix.upper()}_PART{n}" for n in range(count)]
    parts = "".join(
        f'option({name} "Build part {n}" ON)\nif({name})\n  add_library(part{n} STATIC core.c)\nendif()\n'
        f"if({name})\n  target_link_libraries(app PRIVATE part{n})\nendif()\n"
        for n, name in enumerate(names)
    )
    script = "".join(f"cmake -S . -B out -DDEMO_OLD_PART{n}=OFF\n" for n in range(count))
    top = f"{_TOP}add_executable(app core.c)\n{parts}"
    return {"CMakeLists.txt": top, "core.c": "", "ci.sh": script}, count // 10


def _listed_files(count: int, prefix: str) -> tuple[dict[str, str], int]:
    """Libraries of 50 sources. The lists are left as they were, and so name each moved file by its old path."""
    files = {f"lib{n // 50}/{'old' if n % 10 else prefix}/file{n}.c": f"int f{n};\n" for n in range(count)}
    libraries = "".join(
        f"add_library(lib{start // 50} STATIC\n"
        + "".join(f"  lib{start // 50}/old/file{n}.c\n" for n in range(start, start + 50))
        + ")\n"
        for start in range(0, count, 50)
    )
    return {**files, "CMakeLists.txt": _TOP + libraries}, count // 10
