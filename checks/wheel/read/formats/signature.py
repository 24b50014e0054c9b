"""A Mach-O code signature, which holds a hash of each page that precedes it."""

import hashlib
import struct
from collections.abc import Callable

from checks.wheel.binary import Signature

# The magic number and the count of blobs; a blob's slot and offset.
_SUPERBLOB, _INDEX = struct.Struct(">I4xI"), struct.Struct(">II")
# The magic number, the offset and count of the hashes, the signed length, a hash's size and type, log2 of a page.
_DIRECTORY = struct.Struct(">I12xI8xIIBBxB")
_SUPERBLOB_MAGIC, _DIRECTORY_MAGIC = 0xFADE0CC0, 0xFADE0C02
_DIRECTORY_SLOTS = (0, *range(0x1000, 0x1005))
# By type, weakest first. The kernel uses the strongest directory.
_HASHES = {1: "sha1", 3: "sha256", 2: "sha256", 4: "sha384"}
_BLOBS_AT_MOST = 64
_PAGE_BITS = range(12, 17)
LARGEST_PAGE = 1 << _PAGE_BITS[-1]


def verify(blob: bytes, start: int, read: Callable[[int, int], bytes], *, every_page: bool) -> Signature:
    """`blob` lies at `start`. Tools that edit a file change its load commands or its tables: its first or last page."""
    try:
        at = _strongest_directory(blob)
        _, hashes, count, length, size, kind, page_bits = _DIRECTORY.unpack_from(blob, at)
    except (struct.error, ValueError):
        return Signature.DAMAGED
    page = 1 << page_bits
    is_whole = size >= 20 and at + hashes + count * size <= len(blob)
    if page_bits not in _PAGE_BITS or not is_whole or not count or count != -(-length // page):
        return Signature.DAMAGED
    if length > start:
        return Signature.STALE
    for index in range(count) if every_page else (0, count - 1):
        content = read(index * page, min(page, length - index * page))
        digest = hashlib.new(_HASHES[kind], content, usedforsecurity=False).digest()
        if not blob.startswith(digest[:size], at + hashes + index * size):
            return Signature.STALE
    return Signature.VALID


def _strongest_directory(blob: bytes) -> int:
    """Raises `ValueError` or `struct.error` if there is none."""
    magic, count = _SUPERBLOB.unpack_from(blob)
    if magic != _SUPERBLOB_MAGIC or count > _BLOBS_AT_MOST:
        raise ValueError
    ranked = []
    for index in range(count):
        slot, at = _INDEX.unpack_from(blob, _SUPERBLOB.size + index * _INDEX.size)
        if slot in _DIRECTORY_SLOTS:
            magic, *_, kind, _ = _DIRECTORY.unpack_from(blob, at)
            if magic == _DIRECTORY_MAGIC and kind in _HASHES:
                ranked.append((list(_HASHES).index(kind), int(at)))
    return max(ranked)[1]
