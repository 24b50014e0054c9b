"""Inflates a wheel's many small members on another core.

Inflating them one by one would keep the interpreter lock busy. As the members of one gzip stream, they take one call.
"""

import io
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from zipfile import ZIP_DEFLATED

from isal import igzip, isal_zlib

from checks.wheel.limits import MIB, Unreadable
from checks.wheel.read.archive import Archive, InflateError, Member

_BATCH_BYTES = MIB
_BATCHES_AHEAD = 3
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(7)
_GZIP_TRAILER = struct.Struct("<II")


def contents(archive: Archive, members: Sequence[Member]) -> Iterator[bytes | None]:
    """Each member's verified content, in order. None leaves it to `Archive.content`, which names what is wrong."""
    with ThreadPoolExecutor(1) as pool:
        pending: deque[tuple[Future[bytes], Sequence[Member]]] = deque()
        for batch in _batches(members):
            deflated = list(filter(_is_batched, batch))
            size = checksum = 0
            for member in deflated:
                size += member.file_size
                checksum = isal_zlib.crc32_combine(checksum, member.CRC, member.file_size)
            pending.append((pool.submit(_inflate, _as_gzip(archive, deflated), size, checksum), batch))
            if len(pending) > _BATCHES_AHEAD:
                yield from _split(*pending.popleft())
        for inflating, batch in pending:
            yield from _split(inflating, batch)


def _batches(members: Sequence[Member]) -> Iterator[Sequence[Member]]:
    start = size = 0
    for end, member in enumerate(members, 1):
        size += max(member.file_size, member.compress_size)
        if size >= _BATCH_BYTES or end == len(members):
            yield members[start:end]
            start, size = end, 0


def _is_batched(member: Member) -> bool:
    return member.compress_type == ZIP_DEFLATED and member.compress_size <= _BATCH_BYTES


def _as_gzip(archive: Archive, members: Sequence[Member]) -> bytes:
    parts: list[bytes] = []
    try:
        for member, data in zip(members, archive.compressed(members), strict=True):
            parts += (_GZIP_HEADER, data, _GZIP_TRAILER.pack(member.CRC, member.file_size))
    except Unreadable:
        return b""
    return b"".join(parts)


def _inflate(stream: bytes, size: int, checksum: int) -> bytes:
    """One member's data could pose as several, so the whole is checked against the zip directory again."""
    try:
        inflated: bytes = igzip.GzipFile(fileobj=io.BytesIO(stream)).read(size + 1)  # type: ignore[no-untyped-call]
    except (OSError, EOFError, InflateError):
        return b""
    return inflated if len(inflated) == size and isal_zlib.crc32(inflated) == checksum else b""


def _split(inflating: Future[bytes], batch: Sequence[Member]) -> Iterator[bytes | None]:
    inflated, end = inflating.result(), 0
    for member in batch:
        if inflated and _is_batched(member):
            start, end = end, end + member.file_size
            yield inflated[start:end]
        else:
            yield None
