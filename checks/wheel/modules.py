"""The names under which Python would find the files of a wheel."""

import re
from collections.abc import Iterable

_SITE_PACKAGES = re.compile(r"[^/]+\.data/(?:platlib|purelib)/")
_NATIVE = (".so", ".pyd")


def site_path(path: str) -> str:
    """A member's path from site-packages on, if it is installed there."""
    return _SITE_PACKAGES.sub("", path, 1) if ".data/" in path else path


def is_native(path: str) -> bool:
    return path.endswith(_NATIVE)


def module_name(path: str) -> str:
    """`pkg._C` for `pkg/_C.abi3.so` and `pkg` for `pkg/__init__.py`, on any platform. Empty if it is no module."""
    if not path.endswith((".py", ".pyc", *_NATIVE)):
        return ""
    *parts, file = site_path(path).split("/")
    name, _, suffix = file.partition(".")
    if not is_native(file) and "." in suffix:
        return ""
    parts += [] if name == "__init__" else [name]
    # A name that starts with a digit can still be given to `import_module`, as mypyc does.
    return ".".join(parts) if all(f"_{part}".isidentifier() for part in parts) else ""


def is_package(path: str) -> bool:
    return path.rpartition("/")[2].startswith("__init__.")


def lineage(name: str) -> list[str]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`: all that importing it imports."""
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


class Modules:
    def __init__(self, paths: Iterable[str], folders: Iterable[str]) -> None:
        # A package hides a module of its name. Where a module is both compiled and source, the source tells more.
        ranked = sorted(((is_package(path), path.endswith(".py"), path) for path in paths), key=lambda row: row[:2])
        self.paths = {name: path for *_, path in ranked if (name := module_name(path))}
        # Any folder can be imported, as a namespace package.
        self._folders = {name for one in folders for name in lineage(site_path(f"{one}/")[:-1].replace("/", "."))}

    def __contains__(self, name: str) -> bool:
        return name in self.paths or name in self._folders

    def first_absent(self, name: str) -> str:
        """The name, or the parent of it, at which an import fails. Empty if all are there."""
        return "" if name in self else next(one for one in lineage(name) if one not in self)
