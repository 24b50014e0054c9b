"""Keeping a cache folder within its bound."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# What the smallest file takes on disk.
BLOCK_BYTES = 4096


def trim(root: Path, max_bytes: int, *, depth: int, spare_seconds: float = 0) -> None:
    """Delete the least recently used entries until the rest fit, but none used in the last `spare_seconds`.

    An entry is a file or folder `depth` levels down, and its modification time is that of its last use.
    """
    entries = sorted(_entries(str(root), depth))
    excess = sum(size for _, size, _ in entries) - max_bytes
    for used, size, path in entries:
        if excess <= 0 or (spare_seconds and time.time() - used / 1e9 < spare_seconds):
            break
        with suppress(OSError):
            (shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
        excess -= size


def _entries(folder: str, depth: int) -> Iterator[tuple[int, int, str]]:
    """Time of last use, size and path. A confined process writes here, so links are never followed."""
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            with suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                if not entry.is_dir(follow_symlinks=False):
                    yield status.st_mtime_ns, max(status.st_size, BLOCK_BYTES), entry.path
                elif depth > 1:
                    yield from _entries(entry.path, depth - 1)
                else:
                    yield status.st_mtime_ns, sum(size for _, size, _ in _entries(entry.path, 1)), entry.path
