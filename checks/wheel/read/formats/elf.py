"""ELF files, read as the loader reads them: through segments. pyelftools decodes records; symbols are read in bulk."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from elftools.elf.constants import P_FLAGS, VER_FLAGS
from elftools.elf.enums import ENUM_D_TAG, ENUM_DT_FLAGS_1
from elftools.elf.structs import ELFStructs
from msgspec.structs import replace

from checks.wheel import limits
from checks.wheel.binary import Binary, Format, Imports, Kind, Needed
from checks.wheel.limits import Unreadable, require_at_most
from checks.wheel.names import Names
from checks.wheel.read.formats.elf_symbols import VERSION_INDEX, SymbolTable
from checks.wheel.read.formats.tables import names_at, printable_strings, string_at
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
# The fields that we use: vn_file, vn_aux and vn_next; vna_flags, vna_other, vna_name and vna_next.
_VERNEED, _VERNAUX = "4xIII", "4xHHII"

Record = Any  # pyelftools makes the fields of its records at run time


def read(image: Image, *, deep: bool) -> list[Binary]:
    """Empty for what no loader on a host would open: object files, debug information and device code."""
    file = _ElfFile(image)
    if file.header.e_type not in ("ET_DYN", "ET_EXEC") or file.architecture is None:
        return []
    segments = file.segments()
    dynamic = segments.get("PT_DYNAMIC")
    if dynamic is not None and dynamic.p_filesz == 0:
        return []
    file.require_whole()
    stack = segments.get("PT_GNU_STACK")
    binary = Binary(
        format=Format.ELF,
        architecture=file.architecture,
        kind=Kind.EXECUTABLE,
        executable_stack=None if stack is None else bool(stack.p_flags & P_FLAGS.PF_X),
    )
    if dynamic is None:
        if file.header.e_type == "ET_DYN" and not file.header.e_entry:
            raise Unreadable("it is damaged: a shared library without a dynamic segment")
        return [binary]
    binary = _DynamicSegment(file, dynamic).describe(binary, has_interpreter="PT_INTERP" in segments)
    if deep and binary.kind is not Kind.EXECUTABLE:
        binary = replace(binary, strings=printable_strings(image, file.text_ranges()))
    return [binary]


@cache
def _layouts(little_endian: bool, bits: int) -> Any:
    layouts = ELFStructs(little_endian, bits)
    layouts.create_basic_structs()
    layouts.create_advanced_structs()
    return layouts


class _ElfFile:
    def __init__(self, image: Image) -> None:
        self.image = image
        word_size, byte_order = image.read(4, 2, "ELF header")
        if word_size not in (1, 2) or byte_order not in (1, 2):
            raise Unreadable("its ELF header is damaged")
        self.bits = 32 * word_size
        self.order = "<" if byte_order == 1 else ">"
        self.layouts = _layouts(byte_order == 1, self.bits)
        self.header = self.record(self.layouts.Elf_Ehdr, 0, "ELF header")
        self.architecture = _ARCHITECTURES.get((self.header.e_machine, self.bits, self.order))
        self._loads: list[Record] = []

    def record(self, layout: Any, offset: int, what: str) -> Record:
        self.image.require(offset, _size_of(layout), what)
        return layout.parse(self.image.peek(offset, _size_of(layout)))

    def segments(self) -> dict[str, Record]:
        """The last segment of each type."""
        header = self.header
        found = list(self._table(self.layouts.Elf_Phdr, header.e_phoff, header.e_phnum, "program headers"))
        self._loads = [segment for segment in found if segment.p_type == "PT_LOAD"]
        return {segment.p_type: segment for segment in found}

    def sections(self) -> Iterator[Record]:
        return self._table(self.layouts.Elf_Shdr, self.header.e_shoff, self.header.e_shnum, "section headers")

    def require_whole(self) -> None:
        if not self._loads:
            raise Unreadable("it is damaged: it has no segment to load")
        for segment in self._loads:
            self.image.require(segment.p_offset, segment.p_filesz, "segments")
        self.image.require(self.header.e_shoff, self.header.e_shnum * self.header.e_shentsize, "section headers")

    def offset_of(self, address: int, what: str) -> int:
        for segment in self._loads:
            if 0 <= address - segment.p_vaddr < segment.p_filesz:
                return int(address - segment.p_vaddr + segment.p_offset)
        raise Unreadable(f"it is damaged: no segment holds its {what}")

    def text_ranges(self) -> list[tuple[int, int]]:
        """Read-only data and the names of hidden symbols; all that is loaded, if the sections were stripped."""
        sections = list(self.sections())
        if self.header.e_shstrndx >= len(sections):
            return [(segment.p_offset, segment.p_filesz) for segment in self._loads]
        holder = sections[self.header.e_shstrndx]
        names = self.image.read(holder.sh_offset, holder.sh_size, "section names")
        wanted = (section for section in sections if names.startswith((b".rodata", b".strtab\0"), section.sh_name))
        return [(section.sh_offset, section.sh_size) for section in wanted]

    def _table(self, layout: Any, offset: int, count: int, what: str) -> Iterator[Record]:
        require_at_most(count, limits.MAX_RECORDS, what)
        size = _size_of(layout)
        data = self.image.read(offset, count * size, what)
        return (layout.parse(data[start : start + size]) for start in range(0, len(data), size))


@cache
def _size_of(layout: Any) -> int:
    return int(layout.sizeof())


class _DynamicSegment:
    def __init__(self, file: _ElfFile, segment: Record) -> None:
        self._file, self._image = file, file.image
        self._values = self._read_tags(segment)
        self._strings = self._image.read(self._offset("DT_STRTAB"), self._value("DT_STRSZ"), "string table")

    def describe(self, binary: Binary, *, has_interpreter: bool) -> Binary:
        soname = "".join(self._names("DT_SONAME")[-1:])
        is_pie = self._value("DT_FLAGS_1") & ENUM_DT_FLAGS_1["DF_1_PIE"]
        # Old linkers mark no PIE, and some libraries can also be run; only a program has a slot for the debugger.
        is_program = self._file.header.e_type == "ET_EXEC" or is_pie or (has_interpreter and self._has("DT_DEBUG"))
        versions = self._version_needs()
        symbols = self._symbols()
        undefined = symbols.imports()
        imports = [Imports(*need, self._pack(undefined.pop(index, []))) for index, need in versions.items()]
        unversioned = self._pack([offset for offsets in undefined.values() for offset in offsets])
        return replace(
            binary,
            kind=Kind.EXECUTABLE if is_program else Kind.LIBRARY,
            soname=soname,
            needed=tuple(Needed(name) for name in dict.fromkeys(self._names("DT_NEEDED"))),
            rpath=self._search_path("DT_RPATH") or (),
            runpath=self._search_path("DT_RUNPATH"),
            exports=Names() if is_program else self._pack(symbols.exports(strong=True)),
            weak_exports=Names() if is_program else self._pack(symbols.exports(strong=False)),
            imports=(*imports, Imports("", "", unversioned)),
        )

    def _read_tags(self, segment: Record) -> dict[int, list[int]]:
        entry = struct.Struct(self._file.order + ("qQ" if self._file.bits == 64 else "iI"))
        count = min(segment.p_filesz // entry.size, limits.MAX_RECORDS)
        values: defaultdict[int, list[int]] = defaultdict(list)
        for tag, value in entry.iter_unpack(self._image.read(segment.p_offset, count * entry.size, "dynamic segment")):
            if tag == ENUM_D_TAG["DT_NULL"]:
                return dict(values)
            values[tag].append(value)
        raise Unreadable(f"its dynamic segment is damaged or has over {limits.MAX_RECORDS:,} entries")

    def _has(self, tag: str) -> bool:
        return ENUM_D_TAG[tag] in self._values

    def _value(self, tag: str) -> int:
        return self._values.get(ENUM_D_TAG[tag], [0])[-1]

    def _offset(self, tag: str) -> int:
        if not self._has(tag):
            raise Unreadable(f"it is damaged: it has no {tag}")
        return self._file.offset_of(self._value(tag), tag)

    def _names(self, tag: str) -> list[str]:
        return [string_at(self._strings, offset) for offset in self._values.get(ENUM_D_TAG[tag], [])]

    def _search_path(self, tag: str) -> tuple[str, ...] | None:
        if not self._has(tag):
            return None
        joined = string_at(self._strings, self._value(tag), limits.MAX_SEARCH_PATH_BYTES)
        require_at_most(joined.count(":"), limits.MAX_RECORDS, "search path entries")
        return tuple(dict.fromkeys(joined.split(":"))) if joined else ()

    def _pack(self, offsets: Iterable[int]) -> Names:
        return names_at(self._image, self._strings, offsets)

    def _version_needs(self) -> dict[int, tuple[str, str]]:
        """The library and version of each version index. The loader lets a weak need go unmet."""
        if not self._has("DT_VERNEED"):
            return {}
        needs, seen = {}, 0
        for offset, (file, first, _) in self._chain(_VERNEED, self._offset("DT_VERNEED")):
            library = string_at(self._strings, file)
            for _, (flags, index, name, _) in self._chain(_VERNAUX, offset + first):
                seen += 1
                require_at_most(seen, limits.MAX_RECORDS, "version needs")
                if not flags & VER_FLAGS.VER_FLG_WEAK:
                    needs[index & VERSION_INDEX] = (library, string_at(self._strings, name))
        return needs

    def _chain(self, layout: str, offset: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Records whose last field is the distance to the next."""
        record = struct.Struct(self._file.order + layout)
        while True:
            fields = record.unpack(self._image.read(offset, record.size, "version needs"))
            yield offset, fields
            if not fields[-1]:
                return
            offset += fields[-1]

    def _symbols(self) -> SymbolTable:
        count = self._symbol_count()
        require_at_most(count, limits.MAX_SYMBOLS, "symbols")
        size = _size_of(self._file.layouts.Elf_Sym)
        table = self._image.read(self._offset("DT_SYMTAB"), count * size, "symbol table")
        versions = bytes(2 * count)
        if self._has("DT_VERSYM"):
            versions = self._image.read(self._offset("DT_VERSYM"), 2 * count, "symbol versions")
        return SymbolTable(table, versions, size, self._file.order)

    def _symbol_count(self) -> int:
        """Nothing states it. The GNU hash table tells it unless nothing is exported, and lies near the symbols."""
        if self._has("DT_GNU_HASH") and (count := self._count_by_gnu_hash()):
            return count
        for section in self._file.sections():
            if section.sh_type == "SHT_DYNSYM" and section.sh_entsize:
                return int(section.sh_size // section.sh_entsize)
        return self._words(self._offset("DT_HASH"), 2)[1] if self._has("DT_HASH") else 0

    def _count_by_gnu_hash(self) -> int:
        start = self._offset("DT_GNU_HASH")
        buckets, first_hashed, bloom_words, _ = self._words(start, 4)
        require_at_most(buckets, limits.MAX_SYMBOLS, "hash buckets")
        start += 16 + bloom_words * self._file.bits // 8
        last = max(self._words(start, buckets), default=0)
        if last < max(first_hashed, 1):
            return 0
        chain = start + 4 * (buckets - first_hashed)
        while last <= limits.MAX_SYMBOLS and not self._words(chain + 4 * last, 1)[0] & 1:
            last += 1
        return last + 1

    def _words(self, offset: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"{self._file.order}{count}I", self._image.read(offset, 4 * count, "hash table"))
