"""Whether a package makes up for a module that the wheel lacks: by a name in its `__init__`, or at run time."""

import re
from functools import cache
from itertools import islice

from checks.wheel.modules import Modules, lineage
from checks.wheel.read.sources import Sources

_MAKES_NAMES = re.compile(rb"__getattr__(?!\(self)|globals\(\)|locals\(\)|vars\(\)|setattr\((?!self)|exec\(|__dict__")
_MAKES_MODULES = re.compile(
    rb"modules(?:\[[^\n]{1,200}\] *=[^=]|\.setdefault|\.update)|meta_path|extend_path|declare_namespace"
    rb"|__path__(?: *\+?=|\.(?:append|insert|extend)|\[[^\n]{1,20}\] *=)|lazy_loader|apipkg"
)
# A call for its effect, at the top level or in one block.
_CALLS = re.compile(rb"\n(?: {4})?[\w.]++\(")
_NOT_BEFORE_A_BINDING = b"._\"'`/"
_STARS_FOLLOWED = 4
_REGISTRARS_AT_MOST = 10
_OCCURRENCES_AT_MOST = 200
_MAX_SEARCHED_BYTES = 1 << 28


class Attributes:
    """By the text alone, and leaning to "yes", since only a "no" leads to a finding."""

    def __init__(self, sources: Sources, modules: Modules) -> None:
        self._sources, self._modules = sources, modules
        self._code, self._has = cache(self._code_of), cache(self._search)
        self._registrars = cache(self._registrars_of)
        self._bytes_left = _MAX_SEARCHED_BYTES
        self.may_set = cache(self._may_set)

    def sets(self, module: str, name: str) -> bool:
        """Whether that module's own code seems to bind the name."""
        code, word = self._code(self._modules.paths.get(module, ""), module), name.encode()
        if not self._may_search(code):
            return True
        end = 0
        for _ in range(_OCCURRENCES_AT_MOST):
            if (start := code.find(word, end)) < 0:
                return False
            end = start + len(word)
            before, after = code[start - 1 : start] or b" ", code[end : end + 1] or b" "
            if not (before.isalnum() or before in _NOT_BEFORE_A_BINDING or after.isalnum() or after in b"._"):
                line = code[max(start - 200, 0) : start].rpartition(b"\n")[2]
                if b"#" not in line:
                    return True
        return True

    def _may_set(self, module: str, name: str, depth: int = 0) -> bool:
        """Whether it could get the name in a way that cannot be followed, or from an `import *`."""
        path = self._modules.paths.get(module, "")
        if path not in self._sources.lines:
            # A folder without code has no names. `import *` leaves out the private ones of an extension module.
            return (bool(path) or module not in self._modules) and not (depth and name.startswith("_"))
        if depth > _STARS_FOLLOWED or self._has(path, _MAKES_NAMES) or self._has(path, _MAKES_MODULES):
            return True
        if not self._may_search(self._code(path, module)):
            return True
        stars = (one.module for one in self._sources.statements(path) if "*" in one.names)
        return any(self.sets(star, name) or self.may_set(star, name, depth + 1) for star in stars)

    def may_be_filled(self, package: str) -> bool:
        """Whether it calls something that could set its names from outside."""
        return self._has(self._modules.paths.get(package, ""), _CALLS)

    def may_register(self, module: str, importer: str) -> bool:
        """Whether code that runs first could put it in `sys.modules`, or look for it elsewhere."""
        parents = [self._modules.paths[one] for one in lineage(module) if one in self._modules.paths]
        if any(path not in self._sources.lines for path in parents):
            return True
        if any(self._has(path, _MAKES_MODULES) for path in (importer, *parents)):
            return True
        # Large packages have some such code anyway, so further away it has to name the module.
        word = module.rpartition(".")[2].encode()
        return any(not self._may_search(code) or word in code for path in parents for code in self._registrars(path))

    def _registrars_of(self, path: str) -> list[bytes]:
        """The code of those files that it imports which may create modules."""
        helpers = (one for one in self._sources.imported_files(path) if self._has(one, _MAKES_MODULES))
        return [self._sources.content(one) for one in islice(helpers, _REGISTRARS_AT_MOST)]

    def _may_search(self, code: bytes) -> bool:
        """Each name costs a search of the file, so a wheel's searches share a limit."""
        self._bytes_left -= len(code) + 10_000
        if self._bytes_left <= 0:
            self._sources.unread["the packages"] = "too many names have to be looked for"
        return self._bytes_left > 0

    def _search(self, path: str, pattern: re.Pattern[bytes]) -> bool:
        return path in self._sources.lines and pattern.search(self._sources.content(path)) is not None

    def _code_of(self, path: str, module: str) -> bytes:
        """Without its docstring, and without what it imports from itself, which is the very thing in question."""
        if path not in self._sources.lines:
            return b""
        source = self._sources.content(path)
        head, quotes, rest = source.partition(b'"""')
        is_docstring = quotes and all(line.strip()[:1] in b"#r" for line in head.splitlines())
        start = len(source) - len(rest.partition(quotes)[2]) if is_docstring else 0
        kept, statements = [], self._sources.statements(path)
        own = {name for one in statements if one.module == module for name in one.names}
        for one in statements:
            # SWIG imports the same name absolutely where it is in no package.
            if (one.module == module if one.names else one.module in own) and one.offset >= start:
                kept += [source[start : one.offset], *re.findall(rb"\sas\s+\w+", source[one.offset : one.end])]
                start = one.end
        return b"\n".join([*kept, source[start:]])
