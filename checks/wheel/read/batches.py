"""Inflates a wheel's many small members in batches.

Each call of ISA-L hands the interpreter lock to another thread. As the members of one gzip stream, they take one call.
"""

import io
import struct
from collections.abc import Iterator, Sequence
from zipfile import ZIP_DEFLATED

from isal import igzip, isal_zlib

from checks.wheel.limits import MIB, Unreadable
from checks.wheel.read.archive import Archive, InflateError, Member

_BATCH_BYTES = MIB
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(7)
_GZIP_TRAILER = struct.Struct("<II")


def contents(archive: Archive, members: Sequence[Member]) -> Iterator[bytes | None]:
    """Each member's verified content, in order. None leaves it to `Archive.content`, which names what is wrong."""
    for batch in _batches(members):
        inflated, end = _inflate(archive, list(filter(_is_batched, batch))), 0
        for member in batch:
            if inflated and _is_batched(member):
                start, end = end, end + member.file_size
                yield inflated[start:end]
            else:
                yield None


def _batches(members: Sequence[Member]) -> Iterator[Sequence[Member]]:
    start = size = 0
    for end, member in enumerate(members, 1):
        size += max(member.file_size, member.compress_size)
        if size >= _BATCH_BYTES or end == len(members):
            yield members[start:end]
            start, size = end, 0


def _is_batched(member: Member) -> bool:
    return member.compress_type == ZIP_DEFLATED and member.compress_size <= _BATCH_BYTES


def _inflate(archive: Archive, members: Sequence[Member]) -> bytes:
    """Their contents, joined, or nothing if any is damaged."""
    parts: list[bytes] = []
    size = checksum = 0
    try:
        for member, data in zip(members, archive.compressed(members), strict=True):
            parts += (_GZIP_HEADER, data, _GZIP_TRAILER.pack(member.CRC, member.file_size))
            size += member.file_size
            checksum = isal_zlib.crc32_combine(checksum, member.CRC, member.file_size)
        stream = io.BytesIO(b"".join(parts))
        inflated: bytes = igzip.GzipFile(fileobj=stream).read(size + 1)  # type: ignore[no-untyped-call]
    except (Unreadable, igzip.BadGzipFile, EOFError, InflateError):
        return b""
    # One member's data could pose as several, so the whole is checked against the zip directory again.
    return inflated if len(inflated) == size and isal_zlib.crc32(inflated) == checksum else b""
