"""An ELF file's header, segments and sections. Tables are unpacked in bulk."""

import struct
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from stringzilla import find

from checks.wheel import limits
from checks.wheel.limits import Unreadable, require_at_most
from checks.wheel.names import text
from checks.wheel.read.formats.elf_codes import PF_W, PT_GNU_RELRO, PT_LOAD, PT_NOTE
from checks.wheel.read.image import CACHED_BYTES, Image

# By `e_machine`, word size and byte order. Any other is code for a device, such as a GPU or a DSP.
_ARCHITECTURES = {
    (62, 64, "<"): "x86_64",
    (62, 32, "<"): "x32",
    (3, 32, "<"): "i686",
    (183, 64, "<"): "aarch64",
    (40, 32, "<"): "armv7l",
    (21, 64, "<"): "ppc64le",
    (21, 64, ">"): "ppc64",
    (20, 32, ">"): "ppc",
    (22, 64, ">"): "s390x",
    (243, 64, "<"): "riscv64",
    (258, 64, "<"): "loongarch64",
    (8, 64, "<"): "mips64",
}
_NOTE_BYTES = 4096
_USUAL_SECTION_NAMES_BYTES = 4096


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    size: int
    memory_size: int
    alignment: int

    def holds(self, address: int) -> bool:
        return 0 <= address - self.address < self.memory_size


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Header(NamedTuple):
    e_type: int
    e_machine: int
    e_entry: int
    e_phoff: int
    e_shoff: int
    e_phnum: int
    e_shentsize: int
    e_shnum: int
    e_shstrndx: int


class ElfFile:
    def __init__(self, image: Image) -> None:
        self.image = image
        word_size, byte_order = image.read(4, 2, "ELF header")
        if word_size not in (1, 2) or byte_order not in (1, 2):
            raise Unreadable("its ELF header is damaged")
        self.bits = 32 * word_size
        self.order = "<" if byte_order == 1 else ">"
        self.word = "Q" if self.bits == 64 else "I"
        self.symbol_size = 24 if self.bits == 64 else 16
        self.header = Header._make(next(self._table(f"16xHH4x3{self.word}8x4H", 0, 1, "ELF header")))
        self.architecture = _ARCHITECTURES.get((self.header.e_machine, self.bits, self.order))

    @cached_property
    def _segments(self) -> list[Segment]:
        place = (self.header.e_phoff, self.header.e_phnum, "program headers")
        if self.bits == 64:
            return list(map(Segment._make, self._table("IIQQ8xQQQ", *place)))
        rows = self._table("III4xIIII", *place)
        return [Segment._make((kind, flags, *extent, alignment)) for kind, *extent, flags, alignment in rows]

    def segments(self, kind: int) -> list[Segment]:
        return [segment for segment in self._segments if segment.type == kind]

    def segment(self, kind: int) -> Segment | None:
        """The loader takes the last of a type."""
        return next(reversed(self.segments(kind)), None)

    @cached_property
    def loads(self) -> list[Segment]:
        return self.segments(PT_LOAD)

    @cached_property
    def sections(self) -> list[Section]:
        """They lie at the end of the file, so ask last. The loader needs none, so their names may be missing."""
        layout = "IIQQQQI20x" if self.bits == 64 else "IIIIIII12x"
        rows = list(self._table(layout, self.header.e_shoff, self.header.e_shnum, "section headers"))
        names = b""
        if self.header.e_shstrndx < len(rows):
            *_, offset, size, _ = rows[self.header.e_shstrndx]
            names = self.image.peek(offset, min(size, limits.MIB))
        return [
            Section._make((text(names[at : at + limits.MAX_SECTION_NAME_BYTES].partition(b"\0")[0]), *rest))
            for at, *rest in rows
        ]

    def hold_section_names(self) -> None:
        """Call it before the file is read on. lld puts them before a table that may outgrow the cache."""

        def watch(offset: int, piece: bytes) -> None:
            if (at := find(piece, b".shstrtab\0")) >= 0:
                self.image.hold(offset + at - _USUAL_SECTION_NAMES_BYTES)
                self.image.hold(offset + at + _USUAL_SECTION_NAMES_BYTES)

        extents = [*sorted((one.offset, one.offset + one.size) for one in self.loads), (self.image.size, 0)]
        length, start = max((following - end, end) for (_, end), (following, _) in pairwise(extents))
        if self.image.size - start > CACHED_BYTES:
            self.image.stream(start, length, watch)

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def ranges(self, *names: str) -> list[tuple[int, int]]:
        """The offsets and sizes of these sections."""
        return [(section.offset, section.size) for section in self.sections if section.name in names]

    def require_whole(self) -> None:
        if not self.loads:
            raise Unreadable("it is damaged: it has no segment to load")
        for segment in self.loads:
            self.image.require(segment.offset, segment.size, "segments")
        self.image.require(self.header.e_shoff, self.header.e_shnum * self.header.e_shentsize, "section headers")

    def offset_of(self, address: int, what: str) -> int:
        for segment in self.loads:
            if 0 <= address - segment.address < segment.size:
                return address - segment.address + segment.offset
        raise Unreadable(f"it is damaged: no segment holds its {what}")

    def text_ranges(self) -> list[tuple[int, int]]:
        """Read-only data and the names of hidden symbols; all that is loaded, if the sections were stripped."""
        if not any(section.name for section in self.sections):
            return [(segment.offset, segment.size) for segment in self.loads]
        wanted = (one for one in self.sections if one.name.startswith(".rodata") or one.name == ".strtab")
        return [(section.offset, section.size) for section in wanted]

    def variable_ranges(self) -> list[range]:
        """The addresses that stay writable after relocation."""
        writable = [segment for segment in self.loads if segment.flags & PF_W]
        require_at_most(len(writable), limits.MAX_STREAMS, "writable segments")
        relro = self.segment(PT_GNU_RELRO)
        return [
            range(
                relro.address + relro.memory_size if relro and relro.holds(segment.address) else segment.address,
                segment.address + segment.memory_size,
            )
            for segment in writable
        ]

    def notes(self) -> Iterator[tuple[int, bytes]]:
        """The type and content of each GNU note. The loader needs none, so a damaged one is passed over."""
        for segment in self.segments(PT_NOTE)[: limits.MAX_NOTE_SEGMENTS]:
            data, at = self.image.peek(segment.offset, min(segment.size, _NOTE_BYTES)), 0
            while at + 12 <= len(data):
                name_size, size, kind = struct.unpack_from(f"{self.order}III", data, at)
                start = at + 12 + name_size + -name_size % 4
                if data[at + 12 : start] == b"GNU\0":
                    yield kind, data[start : start + size]
                at = start + size + -size % 4

    def _table(self, layout: str, offset: int, count: int, what: str) -> Iterator[tuple[int, ...]]:
        require_at_most(count, limits.MAX_RECORDS, what)
        record = struct.Struct(self.order + layout)
        return record.iter_unpack(self.image.read(offset, count * record.size, what))
