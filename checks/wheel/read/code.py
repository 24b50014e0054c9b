"""The facts of a wheel's Python files, given its extension modules."""

from collections.abc import Sequence
from functools import partial

from stringzilla import contains

from checks.platform import System
from checks.wheel.binary import Binary, Kind
from checks.wheel.facts import PythonCode
from checks.wheel.filenames import abi_tag
from checks.wheel.limits import MIB
from checks.wheel.modules import has_init_function
from checks.wheel.names import Names
from checks.wheel.read.archive import Archive, Member
from checks.wheel.read.imports import ImportGraph
from checks.wheel.read.sources import Sources
from checks.wheel.tags import WheelName

_OVERLAP = 512
_MAX_SEARCHED_BYTES = 1024 * MIB
_MAX_NAMES = 20


def read_code(
    archive: Archive, name: WheelName, sources: Sources, graph: ImportGraph, binaries: Sequence[Binary]
) -> PythonCode:
    extensions = {binary.path: binary for binary in binaries if binary.kind is Kind.EXTENSION}
    members = [member for member in archive.members if member.filename in extensions]
    # No rule asks how much the package needs these, which saves parsing their importers.
    is_native = all(platform.system is not System.ANY for platform in name.platforms)
    sound = {
        path
        for path, binary in extensions.items()
        if is_native and (name.python or abi_tag(path) == "abi3") and has_init_function(binary)
    }
    imports = graph.unanswered(sound, partial(_names_in, archive, members))
    named = "\0".join(f"{name}/{path}" for name, path in sorted(sources.named.items()))
    return PythonCode(imports, Names.pack([named.encode()]), sources.calls_chmod, sources.unread)


def _names_in(archive: Archive, members: Sequence[Member], names: list[str]) -> set[str]:
    """An extension that creates a module holds its dotted name. Past the limits, it is taken to."""
    if sum(member.file_size for member in members) > _MAX_SEARCHED_BYTES:
        return set(names)
    found = set(names[_MAX_NAMES:] if members else ())
    for member in members if names else ():
        tail = b""
        for block in archive.blocks(member):
            data = tail + block
            found.update(name for name in names if name not in found and "." in name and contains(data, name.encode()))
            tail = block[-_OVERLAP:]
    return found
