"""When to search an ELF file's constants. Only its end tells where they are, and searching all its code is slow."""

from checks.wheel import limits
from checks.wheel.binary import GpuCode
from checks.wheel.read.formats.elf_codes import PF_W, PF_X
from checks.wheel.read.formats.elf_file import ElfFile, Segment
from checks.wheel.read.formats.fatbin import FatBinaries
from checks.wheel.read.formats.searches import NumpyModules
from checks.wheel.read.image import CACHED_BYTES, Sink


class Constants:
    """Make it before the file is read on.

    A file that outgrows the cache has its read-only segments searched as they are inflated. A small one is searched
    afterwards, by section. So is one with much code in those segments, and only that may be inflated a second time.
    """

    def __init__(self, file: ElfFile) -> None:
        self._file = file
        self._numpy, self._fat_binaries = NumpyModules(), FatBinaries()
        segments = _constant_segments(file)
        code = sum(segment.size for segment in segments if segment.flags & PF_X)
        is_large = file.image.size > CACHED_BYTES and code <= limits.MAX_SEARCHED_CODE_BYTES
        self._is_streamed = is_large or not file.header.e_shnum
        for segment in segments if self._is_streamed else ():
            file.image.stream(segment.offset, segment.size, self._numpy, self._fat_binaries)

    def numpy_modules(self) -> tuple[str, ...]:
        self._search(".rodata", self._numpy)
        return self._numpy.names()

    def gpu_code(self) -> GpuCode | None:
        self._search(".nv_fatbin", self._fat_binaries)
        return self._fat_binaries.result(self._file.ranges(".nv_fatbin"))

    def _search(self, section: str, sink: Sink) -> None:
        for offset, length in () if self._is_streamed else self._file.ranges(section):
            self._file.image.stream(offset, length, sink)
        self._file.image.finish_streams()


def _constant_segments(file: ElfFile) -> list[Segment]:
    """Code is left out if the linker gave it a segment of its own, after that of the headers."""
    fixed = [segment for segment in file.loads if not segment.flags & PF_W]
    if fixed and not fixed[0].flags & PF_X:
        return [segment for segment in fixed if not segment.flags & PF_X]
    return fixed
