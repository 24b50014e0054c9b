"""Mach-O files, thin and universal. macholib decodes records; its own reader would hold every section in memory."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from macholib import mach_o
from macholib.ptypes import sizeof
from msgspec.structs import replace

from checks.wheel import limits
from checks.wheel.binary import Binary, Format, Imports, Kind, Needed
from checks.wheel.limits import Unreadable, require_at_most
from checks.wheel.names import Names
from checks.wheel.read.formats.tables import names_at, printable_strings, string_at
from checks.wheel.read.image import Image

_ARCHITECTURES = {7: "i686", 0x01000007: "x86_64", 12: "armv7l", 0x0100000C: "aarch64", 18: "ppc", 0x01000012: "ppc64"}
_KINDS = {mach_o.MH_EXECUTE: Kind.EXECUTABLE, mach_o.MH_DYLIB: Kind.LIBRARY, mach_o.MH_BUNDLE: Kind.LIBRARY}
_OPTIONAL_LOADS = (mach_o.LC_LOAD_WEAK_DYLIB, mach_o.LC_LAZY_LOAD_DYLIB)
_LOADS = (mach_o.LC_LOAD_DYLIB, mach_o.LC_REEXPORT_DYLIB, mach_o.LC_LOAD_UPWARD_DYLIB, *_OPTIONAL_LOADS)
_PLATFORM_MACOS = 1
_SLICES_AT_MOST = 30

Record = Any  # macholib has no type hints


def read(image: Image, *, deep: bool) -> list[Binary]:
    """One binary for each architecture. Empty for object files, static archives and debug information."""
    binaries = (_Slice(image, offset).describe(deep) for offset in _slice_offsets(image) if _is_thin(image, offset))
    return [binary for binary in binaries if binary is not None]


def _slice_offsets(image: Image) -> list[int]:
    header = mach_o.fat_header.from_str(image.read(0, sizeof(mach_o.fat_header), "Mach-O header"))
    if header.magic not in (mach_o.FAT_MAGIC, mach_o.FAT_MAGIC_64):
        return [0]
    # A Java class file starts the same way, with a version of 45 or more in this place.
    if header.nfat_arch > _SLICES_AT_MOST:
        return []
    layout = mach_o.fat_arch if header.magic == mach_o.FAT_MAGIC else mach_o.fat_arch64
    table = image.read(sizeof(header), header.nfat_arch * sizeof(layout), "list of architectures")
    slices = [_decode(layout, table, start, ">") for start in range(0, len(table), sizeof(layout))]
    for part in slices:
        image.require(part.offset, part.size, "architectures")
    return sorted(int(part.offset) for part in slices)


def _is_thin(image: Image, offset: int) -> bool:
    magic = image.peek(offset, 8)
    if magic == b"!<arch>\n":
        return False
    if int.from_bytes(magic[:4]) not in (mach_o.MH_MAGIC, mach_o.MH_MAGIC_64, mach_o.MH_CIGAM, mach_o.MH_CIGAM_64):
        raise Unreadable("it is damaged: one of its architectures has no Mach-O header")
    return True


def _decode(layout: Any, data: bytes, offset: int, order: str) -> Record:
    raw = data[offset : offset + sizeof(layout)]
    if len(raw) < sizeof(layout):
        raise Unreadable("it is damaged: a load command is cut short")
    return layout.from_str(raw, _endian_=order)


class _Slice:
    def __init__(self, image: Image, start: int) -> None:
        self._image, self._start = image, start
        magic = int.from_bytes(image.peek(start, 4))
        self._order = ">" if magic in (mach_o.MH_MAGIC, mach_o.MH_MAGIC_64) else "<"
        self._wide = magic in (mach_o.MH_MAGIC_64, mach_o.MH_CIGAM_64)
        layout = mach_o.mach_header_64 if self._wide else mach_o.mach_header
        self._header = _decode(layout, self._read(0, sizeof(layout), "Mach-O header"), 0, self._order)
        self._commands = list(self._split(self._read(sizeof(layout), self._header.sizeofcmds, "load commands")))

    def describe(self, deep: bool) -> Binary | None:
        kind, architecture = _KINDS.get(self._header.filetype), _ARCHITECTURES.get(self._header.cputype)
        if kind is None or architecture is None:
            return None
        for segment, _ in self._segments():
            self._image.require(self._start + segment.fileoff, segment.filesize, "segments")
        needed = [Needed(self._string(body), cmd in _OPTIONAL_LOADS) for cmd, body in self._commands if cmd in _LOADS]
        binary = Binary(
            format=Format.MACHO,
            architecture=architecture,
            kind=kind,
            soname=next(map(self._string, self._bodies(mach_o.LC_ID_DYLIB)), ""),
            needed=tuple(dict.fromkeys(needed)),
            rpath=tuple(dict.fromkeys(map(self._string, self._bodies(mach_o.LC_RPATH)))),
            minimum_macos=self._minimum_macos(),
        )
        if kind is Kind.EXECUTABLE:
            return binary
        binary = self._with_symbols(binary, needed)
        return replace(binary, strings=printable_strings(self._image, self._text_ranges())) if deep else binary

    def _read(self, offset: int, length: int, what: str) -> bytes:
        return self._image.read(self._start + offset, length, what)

    def _split(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        require_at_most(self._header.ncmds, limits.MAX_RECORDS, "load commands")
        offset, prefix = 0, sizeof(mach_o.load_command)
        for _ in range(self._header.ncmds):
            command = _decode(mach_o.load_command, data, offset, self._order)
            if not prefix <= command.cmdsize <= len(data) - offset:
                raise Unreadable("it is damaged: a load command has an impossible size")
            yield int(command.cmd), data[offset + prefix : offset + command.cmdsize]
            offset += command.cmdsize

    def _bodies(self, wanted: int) -> list[bytes]:
        return [body for command, body in self._commands if command == wanted]

    def _records(self, command: int) -> list[Record]:
        return [_decode(mach_o.LC_REGISTRY[command], body, 0, self._order) for body in self._bodies(command)]

    def _string(self, body: bytes) -> str:
        """Library and search path commands all start with the offset of their string."""
        offset = _decode(mach_o.rpath_command, body, 0, self._order).path
        return string_at(body + b"\0", max(offset - sizeof(mach_o.load_command), 0))

    def _segments(self) -> Iterator[tuple[Record, bytes]]:
        command = mach_o.LC_SEGMENT_64 if self._wide else mach_o.LC_SEGMENT
        return zip(self._records(command), self._bodies(command), strict=True)

    def _minimum_macos(self) -> tuple[int, int] | None:
        builds = self._records(mach_o.LC_BUILD_VERSION)
        versions = [build.minos for build in builds if build.platform == _PLATFORM_MACOS]
        versions += [minimum.version for minimum in self._records(mach_o.LC_VERSION_MIN_MACOSX)]
        return (versions[0] >> 16, versions[0] >> 8 & 0xFF) if versions else None

    def _with_symbols(self, binary: Binary, needed: list[Needed]) -> Binary:
        tables, parts = self._records(mach_o.LC_SYMTAB), self._records(mach_o.LC_DYSYMTAB)
        if not tables:
            return binary
        table = tables[0]
        # Local symbols come first, and are most of an unstripped table.
        first = min(parts[0].iextdefsym, parts[0].iundefsym) if parts else 0
        require_at_most(table.nsyms - first, limits.MAX_SYMBOLS, "symbols")
        entry = struct.Struct(self._order + ("IBxH8x" if self._wide else "IBxH4x"))
        data = self._read(table.symoff + first * entry.size, (table.nsyms - first) * entry.size, "symbol table")
        strong, weak, undefined = _sort_symbols(entry.iter_unpack(data))
        offsets = [offset for group in (strong, weak, *undefined.values()) for offset in group]
        low = min(offsets, default=0)
        high = min(max(offsets, default=0) + limits.MAX_NAME_BYTES, table.strsize)
        strings = self._read(table.stroff + low, high - low, "string table")

        def pack(group: list[int]) -> Names:
            """Without the underscore that Mach-O puts before every name."""
            return names_at(self._image, strings, (at - low + strings.startswith(b"_", at - low) for at in group))

        libraries = {ordinal: need.name for ordinal, need in enumerate(needed, start=1)}
        imports = tuple(Imports(libraries.get(ordinal, ""), "", pack(group)) for ordinal, group in undefined.items())
        return replace(binary, exports=pack(strong), weak_exports=pack(weak), imports=imports)

    def _text_ranges(self) -> Iterator[tuple[int, int]]:
        layout = mach_o.section_64 if self._wide else mach_o.section
        for segment, body in self._segments():
            for start in range(sizeof(segment), len(body) - sizeof(layout) + 1, sizeof(layout)):
                section = _decode(layout, body, start, self._order)
                if section.sectname.startswith(b"__cstring"):
                    yield self._start + section.offset, section.size
        for table in self._records(mach_o.LC_SYMTAB):
            yield self._start + table.stroff, table.strsize


def _sort_symbols(entries: Iterator[tuple[int, ...]]) -> tuple[list[int], list[int], dict[int, list[int]]]:
    """Name offsets of strong exports, of weak ones, and of required imports by library ordinal."""
    strong: list[int] = []
    weak: list[int] = []
    undefined = defaultdict(list)
    for name, kind, description in entries:
        if kind & (mach_o.N_STAB | mach_o.N_PEXT | mach_o.N_EXT) != mach_o.N_EXT:
            continue
        if kind & mach_o.N_TYPE != mach_o.N_UNDF:
            (weak if description & mach_o.N_WEAK_DEF else strong).append(name)
        elif not description & mach_o.N_WEAK_REF:
            undefined[description >> 8].append(name)
    return strong, weak, undefined
