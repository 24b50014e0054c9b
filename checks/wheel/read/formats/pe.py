"""PE files. pefile decodes headers and addresses; it reads symbols one by one, so those are read in bulk here."""

import struct
from collections.abc import Iterator, Sequence

import pefile
from msgspec.structs import replace

from checks.wheel import limits
from checks.wheel.binary import Binary, Format, Imports, Kind, Needed
from checks.wheel.limits import Unreadable, require_at_most
from checks.wheel.names import Names
from checks.wheel.read.formats.tables import names_at, printable_strings, string_at
from checks.wheel.read.image import Image

_ARCHITECTURES = {0x14C: "i686", 0x8664: "x86_64", 0xAA64: "aarch64", 0x1C4: "armv7l"}
# The fields that we use: a count and the address of the names; the name table, the DLL's name and the address table.
_EXPORT_DIRECTORY = struct.Struct("<24xI4xI4x")
_IMPORT_DESCRIPTOR = struct.Struct("<I8xII")
# The DLL's name and the name table.
_DELAY_DESCRIPTOR = struct.Struct("<4xI8xI12x")
_HINT_BYTES = 2


def read(image: Image, *, deep: bool) -> list[Binary]:
    """Empty for what runs on any processor: .NET assemblies and DLLs that hold only resources."""
    try:
        return _PeFile(image).describe(deep)
    except pefile.PEFormatError as error:
        raise Unreadable(f"it is a damaged PE file: {error.value}") from error


class _Sliceable:
    """All that pefile asks of its data while it reads headers."""

    def __init__(self, image: Image) -> None:
        self._image = image

    def __len__(self) -> int:
        return self._image.size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._image.size)
        return self._image.peek(start, min(stop - start, limits.MIB))


class _PeFile:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._pe = pefile.PE(data=_Sliceable(image), fast_load=True)
        self._symbols = 0
        if len(self._pe.sections) < self._pe.FILE_HEADER.NumberOfSections:
            raise Unreadable("it is cut short or damaged: its section table cannot be read")
        for section in self._pe.sections:
            image.require(section.PointerToRawData, section.SizeOfRawData, "sections")

    def describe(self, deep: bool) -> list[Binary]:
        architecture = _ARCHITECTURES.get(self._pe.FILE_HEADER.Machine)
        is_native = self._directory("EXPORT") or (self._directory("IMPORT") and not self._directory("COM_DESCRIPTOR"))
        if architecture is None or not is_native:
            return []
        is_dll = self._pe.FILE_HEADER.IMAGE_FILE_DLL
        exports = self._exports() if is_dll else Names()
        tables = list(self._import_tables())
        binary = Binary(
            format=Format.PE,
            architecture=architecture,
            kind=Kind.LIBRARY if is_dll else Kind.EXECUTABLE,
            needed=tuple(dict.fromkeys(need for need, _ in tables)),
            exports=exports,
            imports=tuple(Imports(need.name, "", self._imported(at)) for need, at in tables),
        )
        if deep and is_dll:
            read_only = (section for section in self._pe.sections if section.Name.startswith(b".rdata"))
            ranges = [(section.PointerToRawData, section.SizeOfRawData) for section in read_only]
            binary = replace(binary, strings=printable_strings(self._image, ranges))
        return [binary]

    def _directory(self, name: str) -> int:
        index, entries = (
            pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"],
            self._pe.OPTIONAL_HEADER.DATA_DIRECTORY,
        )
        return int(entries[index].VirtualAddress) if index < len(entries) else 0

    def _offset(self, address: int) -> int:
        return int(self._pe.get_offset_from_rva(address))

    def _until_zero(self, layout: struct.Struct, address: int, limit: int) -> Iterator[tuple[int, ...]]:
        if not address:
            return
        start = self._offset(address)
        for index in range(limit):
            fields = layout.unpack(self._image.read(start + index * layout.size, layout.size, "import table"))
            if not any(fields):
                return
            yield fields
        raise Unreadable(f"an import table has over {limit:,} entries")

    def _import_tables(self) -> Iterator[tuple[Needed, int]]:
        for names, dll, addresses in self._until_zero(
            _IMPORT_DESCRIPTOR, self._directory("IMPORT"), limits.MAX_RECORDS
        ):
            yield Needed(self._string(dll)), names or addresses
        for dll, names in self._until_zero(_DELAY_DESCRIPTOR, self._directory("DELAY_IMPORT"), limits.MAX_RECORDS):
            yield Needed(self._string(dll), optional=True), names

    def _string(self, address: int) -> str:
        return string_at(self._image.peek(self._offset(address), limits.MAX_NAME_BYTES), 0)

    def _imported(self, table: int) -> Names:
        thunk = struct.Struct("<Q" if self._pe.PE_TYPE == pefile.OPTIONAL_HEADER_MAGIC_PE_PLUS else "<I")
        by_ordinal = 1 << 8 * thunk.size - 1
        entries = [entry for (entry,) in self._until_zero(thunk, table, limits.MAX_SYMBOLS)]
        self._symbols += len(entries)
        require_at_most(self._symbols, limits.MAX_SYMBOLS, "symbols")
        return self._names([entry + _HINT_BYTES for entry in entries if not entry & by_ordinal])

    def _exports(self) -> Names:
        if not (address := self._directory("EXPORT")):
            return Names()
        directory = self._image.read(self._offset(address), _EXPORT_DIRECTORY.size, "export table")
        count, pointers = _EXPORT_DIRECTORY.unpack(directory)
        require_at_most(count, limits.MAX_SYMBOLS, "symbols")
        table = self._image.read(self._offset(pointers), 4 * count, "export table")
        return self._names(struct.unpack(f"<{count}I", table))

    def _names(self, addresses: Sequence[int]) -> Names:
        """The names of one table lie together in one section, so one read fetches them all."""
        if not addresses:
            return Names()
        low = min(addresses)
        start = self._offset(low)
        length = min(max(addresses) - low + limits.MAX_NAME_BYTES, self._image.size - start)
        table = self._image.read(start, length, "symbol names")
        return names_at(self._image, table, (address - low for address in addresses))
