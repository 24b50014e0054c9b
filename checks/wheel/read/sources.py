"""A quick look at a wheel's Python files. It may take a string's text for code, but parsing all is far too slow."""

import re
from typing import NamedTuple

from checks.wheel.facts import Guard
from checks.wheel.limits import MIB
from checks.wheel.modules import Modules, is_auxiliary, is_package, module_name
from checks.wheel.names import text
from checks.wheel.read.archive import Archive

# A larger Python file is generated data.
MAX_SOURCE_BYTES = 4 * MIB
# For a whole wheel. torch needs under a tenth of each.
_MAX_STATEMENTS = 300_000
_MAX_LITERALS = 200_000
_MAX_LINE = 400

_IMPORT = re.compile(rb"import(?:[ \t]*+\(((?:[^)#]++|#[^\n]*+){0,2000}+)|[ \t]((?:[^\n\\#;]++|\\\r?\n){1,2000}+))")
_BEFORE_IMPORT = re.compile(rb"(?:\xef\xbb\xbf)?([ \t]*+)(?:from[ \t]*+(\.*+)([\w.]*+)[ \t]*+)?")
# From the line that opens the block to a statement directly in it.
_IN_TRY = re.compile(rb"\n(?:try *:|if __package__\b)[^\n]*+\n(?:(?:[ \t#\r][^\n]*+)?\n)*+\Z")
_MAX_TRY_BYTES = 2000
_COMMENT = re.compile(rb"#[^\n]*")
_IMPORTED = re.compile(r",[\s\\]*+([\w.]{1,200}+|\*)")
# No spaces, which leaves out messages and docstrings.
_LITERAL = re.compile(rb'"([\w./\\{}*+-]{2,200}+)"')


class Statement(NamedTuple):
    """`from module import names`, or `import module` if there are no names. The module's name is absolute."""

    module: str
    names: tuple[str, ...]
    # Where its line starts, and where it ends.
    offset: int
    end: int
    guard: Guard


class Sources:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._members = {member.filename: member for member in archive.members}
        self._statements_left = _MAX_STATEMENTS
        self.statements: dict[str, list[Statement]] = {}
        # Each file name that code which looks for its own files spells out, and the first Python file that does.
        self.named: dict[str, str] = {}
        self.calls_chmod = False
        # Python files whose imports are not known, and why.
        self.unread: dict[str, str] = {}

    def add(self, path: str, source: bytes) -> None:
        if not (module := module_name(path)):
            return
        if b"\0" in source[:4]:
            self.unread[path] = "it is not in an encoding that Python reads"
        elif self._statements_left <= 0:
            self.unread[path] = f"the wheel has over {_MAX_STATEMENTS:,} import statements"
        else:
            self.statements[path] = find_imports(source, package_of(path, module))
            self._statements_left -= sum(1 + len(one.names) // 8 for one in self.statements[path])
        finds_files = not is_auxiliary(module) and (b"__file__" in source or b"resources" in source)
        if finds_files and len(self.named) < _MAX_LITERALS:
            self.named.update({name: path for name in file_names(source) if name not in self.named})
            self.calls_chmod |= b"chmod" in source

    def content(self, path: str) -> bytes:
        """Of a file that was added. It is inflated again, as keeping all would take much memory."""
        return self._archive.content(self._members[path])

    def imported_files(self, path: str, modules: Modules) -> list[str]:
        """The wheel's files that this one imports by name."""
        statements = self.statements.get(path, ())
        names = (name for one in statements for name in (one.module, *(f"{one.module}.{each}" for each in one.names)))
        return list(dict.fromkeys(modules.paths[name] for name in names if name in modules.paths))


def package_of(path: str, module: str) -> str:
    """What one dot stands for in that file's imports."""
    return module if is_package(path) else module.rpartition(".")[0]


def absolute(module: str, dots: int, package: str) -> str:
    """Empty if the dots lead out of the top-level package."""
    if not dots:
        return module
    parents = package.rsplit(".", dots - 1)
    return f"{parents[0]}.{module}".rstrip(".") if package and len(parents) == dots else ""


def find_imports(source: bytes, package: str) -> list[Statement]:
    """The import statements that start a line."""
    found: list[Statement] = []
    position = 0
    while (at := source.find(b"import", position)) >= 0 and len(found) < _MAX_STATEMENTS:
        position = at + len(b"import")
        start = source.rfind(b"\n", max(at - _MAX_LINE, 0), at) + 1
        if at - start > _MAX_LINE or not (before := _BEFORE_IMPORT.fullmatch(source, start, at)):
            continue
        if not (match := _IMPORT.match(source, at)):
            continue
        position = match.end()
        names = _IMPORTED.findall("," + text(match[2] or _COMMENT.sub(b"", match[1])))
        guard = _guard(source, start) if before[1] else Guard.NONE
        if before[2] is None:
            found += [Statement(name, (), start, position, guard) for name in names]
        elif module := absolute(before[3].decode(), len(before[2]), package):
            found.append(Statement(module, tuple(names), start, position, guard))
    return found


def _guard(source: bytes, start: int) -> Guard:
    return Guard.TRY if _IN_TRY.search(b"\n" + source[max(start - _MAX_TRY_BYTES, 0) : start]) else Guard.OTHER


def file_names(source: bytes) -> set[str]:
    """Each part of each string that could be a path."""
    literals = set(_LITERAL.findall(source.replace(b"'", b'"')))
    return {part for literal in literals for part in re.split(r"[/\\]", literal.decode()) if part}
