"""What Python files seem to do with a wheel's binaries, judged by the calls and the strings in them."""

import posixpath
import re
from fnmatch import fnmatchcase

from msgspec.structs import replace

from checks.wheel.binary import Format
from checks.wheel.facts import Wheel
from checks.wheel.filenames import stem
from checks.wheel.load.exporters import is_pythons
from checks.wheel.load.installation import Installation
from checks.wheel.loading import Loading
from checks.wheel.read.archive import Archive
from checks.wheel.tags import parse_filename

# The system's loaders, and the usual names of a project's own wrappers around them.
_WRAPPER = re.compile(rb"load_(?:lib|shared|dll|dylib|native)")
_LOADER_CALL = re.compile(rb"(?:CDLL|PyDLL|WinDLL|LoadLibrary|dlopen|%s)\w{0,40}\s{0,9}\(" % _WRAPPER.pattern)
_ADDS_FOLDER = re.compile(rb"""add_dll_directory|(?:Add|Set)DllDirectory|environ\[["']PATH["']\]\s{0,9}\+?=[^=]""")
_DELVEWHEEL_PATCH = re.compile(rb"# start delvewheel patch.{0,4000}?# end delvewheel patch", re.DOTALL)
_COMMENT_LINE = re.compile(rb"^[ \t]*#.*", re.MULTILINE)
# No spaces, which leaves out messages and docstrings.
_PATH_LITERAL = re.compile(rb"""(["'])([\w./\\{}*+-]{3,300})\1""")
_PATTERNS_AT_MOST = 500
# A larger Python file is generated data.
_SOURCE_BYTES = 4 << 20


def with_loading(archive: Archive, wheel: Wheel) -> Wheel:
    """Searching the Python files takes as long as inflating them, so it is done only where it can matter."""
    if not (_has_open_imports(wheel) or _misses_a_shipped_file(wheel)):
        return wheel
    search = _Search(has_dlls=any(binary.format is Format.PE for binary in wheel.binaries))
    for member in sorted(archive.members, key=lambda member: member.filename):
        is_source = member.filename.endswith((".py", ".pth")) and member.file_size <= _SOURCE_BYTES
        if is_source and member.filename not in wheel.damaged:
            search.add(member.filename, archive.content(member))
    return replace(wheel, preloads=search.preloads(wheel), loading=search.loading(wheel))


def _has_open_imports(wheel: Wheel) -> bool:
    groups = (group for binary in wheel.binaries for group in binary.imports if not group.library)
    return any(not is_pythons(symbol) for group in groups for symbol in group.symbols)


def _misses_a_shipped_file(wheel: Wheel) -> bool:
    platforms = parse_filename(wheel.filename).platforms
    return any(miss.meant for platform in platforms for miss in Installation(wheel, platform).linkage.misses)


class _Search:
    def __init__(self, *, has_dlls: bool) -> None:
        self._has_dlls = has_dlls
        # The stems of the file names in files that call a loader. `*` stands for a part that is filled in.
        self._loaded: dict[str, str] = {}
        self._is_global = False
        self._folder_names: set[str] = set()
        self._dll_script = ""

    def add(self, path: str, source: bytes) -> None:
        # Plain searches first: this runs over every Python file of the wheel.
        may_load = b"DLL" in source or b"dlopen" in source or b"LoadLibrary" in source or _WRAPPER.search(source)
        may_add = self._has_dlls and (b"dll_directory" in source or b"DllDirectory" in source or b"PATH" in source)
        if not (may_load or may_add or b"RTLD_GLOBAL" in source):
            return
        code = _COMMENT_LINE.sub(b"", source)
        self._is_global = self._is_global or b"RTLD_GLOBAL" in code or b"setdlopenflags" in code
        loads, adds = _LOADER_CALL.search(code), may_add and _ADDS_FOLDER.search(code)
        if not (loads or adds):
            return
        literals = [literal.decode().replace("\\", "/") for _, literal in _PATH_LITERAL.findall(code)]
        for literal in literals if loads else ():
            self._loaded.setdefault(re.sub(r"\{[^}]*\}", "*", stem(literal)), path)
        if adds:
            self._folder_names.update(part.lower() for literal in literals for part in literal.split("/"))
        own = _COMMENT_LINE.sub(b"", _DELVEWHEEL_PATCH.sub(b"", source, count=1))
        if self._has_dlls and (_ADDS_FOLDER.search(own) or _LOADER_CALL.search(own)):
            self._dll_script = self._dll_script or path
            self._folder_names.update([posixpath.basename(posixpath.dirname(path)).lower()] if adds else ())

    def loading(self, wheel: Wheel) -> Loading:
        folders = {posixpath.dirname(binary.path) for binary in wheel.binaries if binary.format is Format.PE}
        added = sorted(folder for folder in folders if posixpath.basename(folder).lower() in self._folder_names)
        return Loading(self._is_global, tuple(added), self._dll_script)

    def preloads(self, wheel: Wheel) -> dict[str, str]:
        """For each binary that a loaded name fits, the Python file that has the name."""
        scripts = self._loaded
        patterns = sorted(name for name in scripts if "*" in name)[:_PATTERNS_AT_MOST]
        found = {}
        for binary in wheel.binaries:
            name = stem(binary.path)
            if script := scripts.get(name) or next((scripts[one] for one in patterns if _fits(name, one)), None):
                found[binary.path] = script
        return found


def _fits(name: str, pattern: str) -> bool:
    """`libcore{version}` names a library; `lib{name}` could be any."""
    spelled = pattern.replace("*", "").removeprefix("lib")
    return 2 * len(spelled) > len(name.removeprefix("lib")) and fnmatchcase(name, pattern)
