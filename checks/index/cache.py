"""A bounded cache on disk that several processes may share.

Entries appear by rename, so a reader sees a whole file or none. The least recently used go first.
"""

import hashlib
import os
import shutil
import tempfile
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from checks.disk_cache import trim
from checks.index.model import IndexFailure

# Part of the folder's name: raise it when what is stored changes shape.
FORMAT = 1
DEFAULT_LIMIT = 8 << 30
# An entry used this recently may be about to be opened by another process, so it stays even over the limit.
IN_USE_SECONDS = 15 * 60


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "wheeltapper")


class DiskCache:
    def __init__(self, folder: Path, limit: int = DEFAULT_LIMIT) -> None:
        self._root = folder / f"packages-v{FORMAT}"
        self._limit = limit
        # Listing the folder after every small write would cost more than the cache saves.
        self._written_since_trim = limit
        with suppress(OSError):
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(self._root, os.W_OK):
            self._root = Path(tempfile.mkdtemp(prefix="wheeltapper-"))
            weakref.finalize(self, shutil.rmtree, self._root, ignore_errors=True)

    def find(self, key: Sequence[str], name: str, max_age: float = float("inf")) -> Path | None:
        path = self.path(key, name)
        try:
            if time.time() - path.stat().st_mtime > max_age:
                return None
            # The file's time says when it was fetched, and its folder's when it was last used.
            os.utime(path.parent)
        except OSError:
            return None
        return path

    def path(self, key: Sequence[str], name: str) -> Path:
        return self._root / hashlib.sha256("\0".join((*key, name)).encode(errors="replace")).hexdigest()[:40] / name

    @contextmanager
    def writing(self, key: Sequence[str], name: str) -> Iterator[IO[bytes]]:
        """The entry appears only if the block ends without an error."""
        path = self.path(key, name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor, partial = tempfile.mkstemp(dir=path.parent, suffix=".part")
            try:
                with open(descriptor, "wb") as file:
                    yield file
                    self._written_since_trim += file.tell()
                os.replace(partial, path)
            finally:
                Path(partial).unlink(missing_ok=True)
        except OSError as error:
            raise IndexFailure(f"the cache in {self._root} cannot be written: {error.strerror}") from None
        if self._written_since_trim > self._limit // 100:
            self._written_since_trim = 0
            trim(self._root, self._limit, depth=1, spare_seconds=IN_USE_SECONDS)
