"""Libraries that a Python file seems to load by path: it calls a loader and names them in a string."""

import re
from fnmatch import fnmatchcase

from msgspec.structs import replace

from checks.wheel.facts import Wheel
from checks.wheel.filenames import stem
from checks.wheel.load.installation import Installation
from checks.wheel.read.archive import Archive
from checks.wheel.tags import parse_filename

# The system's loaders, and the usual names of a project's own wrappers around them.
_WRAPPER = re.compile(rb"load_(?:lib|shared|dll|dylib|native)")
_LOADER_CALL = re.compile(rb"(?:CDLL|PyDLL|WinDLL|LoadLibrary|dlopen|%s)\w{0,40}\s{0,9}\(" % _WRAPPER.pattern)
_COMMENT_LINE = re.compile(rb"^[ \t]*#.*", re.MULTILINE)
# No spaces, which leaves out messages and docstrings.
_PATH_LITERAL = re.compile(rb"""(["'])([\w./\\{}*+-]{3,300})\1""")
_PATTERNS_AT_MOST = 500
# A larger Python file is generated data.
_SOURCE_BYTES = 4 << 20


def with_loading(archive: Archive, wheel: Wheel) -> Wheel:
    """Searching the Python files takes as long as inflating them, and matters only if the loader misses a file."""
    platforms = parse_filename(wheel.filename).platforms
    if any(miss.meant for platform in platforms for miss in Installation(wheel, platform).linkage.misses):
        return replace(wheel, preloads=find_preloads(archive, wheel))
    return wheel


def find_preloads(archive: Archive, wheel: Wheel) -> dict[str, str]:
    """For each binary that a loaded name fits, the Python file that has the name."""
    scripts: dict[str, str] = {}
    for member in sorted(archive.members, key=lambda member: member.filename):
        is_source = member.filename.endswith(".py") and member.file_size <= _SOURCE_BYTES
        if is_source and member.filename not in wheel.damaged:
            for name in _loaded_names(archive.content(member)):
                scripts.setdefault(name, member.filename)
    patterns = sorted(name for name in scripts if "*" in name)[:_PATTERNS_AT_MOST]
    found = {}
    for binary in wheel.binaries:
        name = stem(binary.path)
        if script := scripts.get(name) or next((scripts[one] for one in patterns if _fits(name, one)), None):
            found[binary.path] = script
    return found


def _loaded_names(source: bytes) -> frozenset[str]:
    """The stems of the file names in the source, if it calls a loader. `*` stands for a part that is filled in."""
    # Plain searches first: this runs over every Python file of the wheel.
    if not (b"DLL" in source or b"dlopen" in source or b"LoadLibrary" in source or _WRAPPER.search(source)):
        return frozenset()
    code = _COMMENT_LINE.sub(b"", source)
    if not _LOADER_CALL.search(code):
        return frozenset()
    literals = (literal.decode().replace("\\", "/") for _, literal in _PATH_LITERAL.findall(code))
    return frozenset(re.sub(r"\{[^}]*\}", "*", stem(literal)) for literal in literals)


def _fits(name: str, pattern: str) -> bool:
    """`libcore{version}` names a library; `lib{name}` could be any."""
    spelled = pattern.replace("*", "").removeprefix("lib")
    return 2 * len(spelled) > len(name.removeprefix("lib")) and fnmatchcase(name, pattern)
