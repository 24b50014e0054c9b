"""One member of a wheel, inflated once, verified, and turned into whatever facts it holds."""

import re
from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from checks.wheel import limits
from checks.wheel.binary import Binary, Kind
from checks.wheel.filenames import abi_tag, is_vendored, looks_like_library, without_hash
from checks.wheel.limits import Unreadable
from checks.wheel.read.archive import BLOCK, Archive, Member, is_symlink
from checks.wheel.read.image import Image
from checks.wheel.read.sources import MAX_SOURCE_BYTES

# The members whose content is kept as `source`.
PYTHON_SUFFIXES = (".py", ".pth")
_MACHO_MAGIC = tuple(map(bytes.fromhex, ("cffaedfe", "cefaedfe", "feedfacf", "feedface", "cafebabe", "cafebabf")))
_MAGIC = (b"\x7fELF", b"MZ", *_MACHO_MAGIC)
# A link whose target was stored as its content, or a linker script.
_PLACEHOLDER = re.compile(rb"\A[\w./+-]+\.(?:so|dylib)[\w.]*\s*\Z|\b(?:INPUT|GROUP)\s*\(")
_DEBUG_FOLDER = re.compile(r"(?:\.dSYM|debug)/")
# Static archives and WebAssembly modules.
_NOT_LOADED = (b"!<arch>\n", b"\0asm")
# Most members; this spares them a slower test.
_SOURCE = (".py", ".pyi", ".h")

Reader = Callable[..., list[Binary]]


class MemberFacts(Struct, frozen=True):
    path: str
    binaries: tuple[Binary, ...] = ()
    is_placeholder: bool = False
    problem: str = ""
    # The content of a Python file, or of a `.pth` file, which may hold code too.
    source: bytes | None = None


def is_small(member: Member) -> bool:
    """Whether it is read in one piece."""
    return member.file_size <= (MAX_SOURCE_BYTES if member.filename.endswith(".py") else BLOCK)


def examine(archive: Archive, member: Member, content: bytes | None = None, *, deep: bool) -> MemberFacts | None:
    """None for a sound member that is of no interest, as most are. `content` is given if it is inflated already."""
    try:
        return _examine(archive, member, content, deep)
    except Unreadable as error:
        return MemberFacts(member.filename, problem=str(error))
    except MemoryError:
        return MemberFacts(member.filename, problem="there is not enough memory to read it")


def _examine(archive: Archive, member: Member, content: bytes | None, deep: bool) -> MemberFacts | None:
    path = member.filename
    if is_small(member):
        content = archive.content(member) if content is None else content
        if path.endswith(PYTHON_SUFFIXES):
            return MemberFacts(path, source=content)
        if not content.startswith(_MAGIC):
            return _examine_data(member, content)
        image = Image(partial(iter, [content]), member.file_size)
    else:
        image = Image(partial(archive.blocks, member), member.file_size)
    reader = _reader_for(image)
    if reader is None:
        content = image.peek(0, limits.MAX_NAME_BYTES)
        image.verify()
        return _examine_data(member, content)
    binaries = reader(image, deep=deep)
    image.verify()
    if not binaries and abi_tag(path) and not _DEBUG_FOLDER.search(path):
        raise Unreadable("it is named like an extension module, but holds no code that a known processor could load")
    return MemberFacts(path, tuple(_place(binary, member) for binary in binaries))


def _reader_for(image: Image) -> Reader | None:
    """By magic bytes, since names mislead. Each library is imported when its format is first met."""
    start = image.peek(0, 64)
    if start.startswith(b"\x7fELF"):
        from checks.wheel.read.formats import elf

        return elf.read
    if start.startswith(_MACHO_MAGIC):
        from checks.wheel.read.formats import macho

        return macho.read
    if start.startswith(b"MZ") and image.peek(int.from_bytes(start[60:], "little"), 4) == b"PE\0\0":
        from checks.wheel.read.formats import pe

        return pe.read
    return None


def _examine_data(member: Member, content: bytes) -> MemberFacts | None:
    path = member.filename
    if path.endswith(_SOURCE) or not looks_like_library(path) or content.startswith(_NOT_LOADED):
        return None
    if is_symlink(member) or _PLACEHOLDER.search(content[: limits.MAX_NAME_BYTES]):
        return MemberFacts(path, is_placeholder=True)
    raise Unreadable(f"it is named like a library but {'is no ELF, Mach-O or PE file' if content else 'is empty'}")


def _place(binary: Binary, member: Member) -> Binary:
    path = member.filename
    module = path.rpartition("/")[2].partition(".")[0]
    # An ABI tag misleads on a helper that the same build rule made, and on a module's vendored copy.
    is_named_so = path.endswith(".pyd") or (abi_tag(path) and not module.startswith("lib"))
    is_extension = (
        binary.kind is Kind.LIBRARY
        and not (is_vendored(path) and without_hash(path) != path)
        and (is_named_so or binary.exported(f"PyInit_{module}", f"PyModExport_{module}"))
    )
    kind = Kind.EXTENSION if is_extension else binary.kind
    return replace(binary, path=path, content=(member.file_size, member.CRC), kind=kind)
