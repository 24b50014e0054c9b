"""An ELF file's header, segments and sections. pyelftools decodes the header; tables are unpacked in bulk."""

import struct
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from elftools.elf.constants import P_FLAGS
from elftools.elf.enums import ENUM_P_TYPE_BASE
from elftools.elf.structs import ELFStructs

from checks.wheel import limits
from checks.wheel.limits import Unreadable, require_at_most
from checks.wheel.names import text
from checks.wheel.read.image import Image

# By machine, word size and byte order. Any other is code for a device, such as a GPU or a DSP.
_ARCHITECTURES = {
    ("EM_X86_64", 64, "<"): "x86_64",
    ("EM_X86_64", 32, "<"): "x32",
    ("EM_386", 32, "<"): "i686",
    ("EM_AARCH64", 64, "<"): "aarch64",
    ("EM_ARM", 32, "<"): "armv7l",
    ("EM_PPC64", 64, "<"): "ppc64le",
    ("EM_PPC64", 64, ">"): "ppc64",
    ("EM_PPC", 32, ">"): "ppc",
    ("EM_S390", 64, ">"): "s390x",
    ("EM_RISCV", 64, "<"): "riscv64",
    ("EM_LOONGARCH", 64, "<"): "loongarch64",
    ("EM_MIPS", 64, "<"): "mips64",
}
_NOTE_BYTES = 4096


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


@cache
def _header_layout(little_endian: bool, bits: int) -> Any:
    layouts = ELFStructs(little_endian, bits)
    layouts.create_basic_structs()
    return layouts.Elf_Ehdr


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
        self.header = _header_layout(byte_order == 1, self.bits).parse(image.read(0, 40 + 12 * word_size, "ELF header"))
        self.architecture = _ARCHITECTURES.get((self.header.e_machine, self.bits, self.order))

    @cached_property
    def _segments(self) -> list[Segment]:
        place = (self.header.e_phoff, self.header.e_phnum, "program headers")
        if self.bits == 64:
            return list(map(Segment._make, self._table("IIQQ8xQQQ", *place)))
        rows = self._table("III4xIIII", *place)
        return [Segment._make((kind, flags, *extent, alignment)) for kind, *extent, flags, alignment in rows]

    def segments(self, kind: str) -> list[Segment]:
        return [segment for segment in self._segments if segment.type == ENUM_P_TYPE_BASE[kind]]

    def segment(self, kind: str) -> Segment | None:
        """The loader takes the last of a type."""
        return next(reversed(self.segments(kind)), None)

    @cached_property
    def loads(self) -> list[Segment]:
        return self.segments("PT_LOAD")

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
        writable = [segment for segment in self.loads if segment.flags & P_FLAGS.PF_W]
        require_at_most(len(writable), limits.MAX_STREAMS, "writable segments")
        relro = self.segment("PT_GNU_RELRO")
        return [
            range(
                relro.address + relro.memory_size if relro and relro.holds(segment.address) else segment.address,
                segment.address + segment.memory_size,
            )
            for segment in writable
        ]

    def notes(self) -> Iterator[tuple[int, bytes]]:
        """The type and content of each GNU note. The loader needs none, so a damaged one is passed over."""
        for segment in self.segments("PT_NOTE")[: limits.MAX_NOTE_SEGMENTS]:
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
