"""CMake examines the compilers once, and every later build folder starts with its answers."""

import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.support.tools import require_cmake

# The cache entries that come with the answers: where the binutils are, and what they make.
_ENTRY = re.compile(r"^CMAKE_(?:(?!C_|CXX_|MAKE_)\w+:FILEPATH|EXECUTABLE_FORMAT:|PLATFORM_INFO_INITIALIZED:).*\n", re.M)


def with_known_compilers(build):
    """Prepare a build folder that is not configured yet for this machine's C and C++ compilers, and return it."""
    if not Path(build, "CMakeCache.txt").exists():
        for name, text in _answers().items():
            Path(build, name).parent.mkdir(parents=True, exist_ok=True)
            Path(build, name).write_text(text)
    return build


@cache
def _answers():
    require_cmake()
    with tempfile.TemporaryDirectory() as name:
        build = Path(name, "build")
        Path(name, "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.20)\nproject(probe C CXX)\n")
        subprocess.run(["cmake", "-GNinja", "-S", name, "-B", build], check=True, stdout=subprocess.DEVNULL)
        files = {path.relative_to(build): path.read_text() for path in build.glob("CMakeFiles/[0-9]*/*.cmake")}
        return files | {"CMakeCache.txt": "".join(_ENTRY.findall((build / "CMakeCache.txt").read_text()))}
