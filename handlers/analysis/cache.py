"""A bounded cache on disk that several processes may share. A damaged entry is a miss."""

import contextlib
import hashlib
import logging
import os
import secrets
import threading
from pathlib import Path

from checks.disk_cache import BLOCK_BYTES, trim

logger = logging.getLogger(__name__)

_SEAL_BYTES = hashlib.sha256().digest_size


class DiskCache:
    """One file for each entry, in a folder for each installation. The least recently used go first."""

    def __init__(self, root: Path, max_bytes: int) -> None:
        self._root = root
        self._max_bytes = max_bytes
        # Room kept free by each trim, so that the folder is not measured on every write.
        self._slack = max_bytes // 10
        self._written = 0
        self._trimming = threading.Lock()

    def get(self, installation: int, key: str) -> bytes | None:
        path = self._path(installation, key)
        try:
            with path.open("rb") as file:
                seal, value = file.read(_SEAL_BYTES), file.read()
            os.utime(path)
        except OSError:
            return None
        return value if seal == _seal(installation, path, value) else None

    def put(self, installation: int, key: str, value: bytes) -> None:
        """Store the value if the disk allows; a cache that cannot be written is only slower."""
        path = self._path(installation, key)
        draft = path.with_suffix("." + secrets.token_hex(4))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.writelines((_seal(installation, path, value), value))
            draft.replace(path)
        except OSError as error:
            logger.warning("cannot write to the cache: %s", error)
            with contextlib.suppress(OSError):
                draft.unlink()
        self._written += len(value) + BLOCK_BYTES
        if self._written > self._slack:
            self.trim()

    def trim(self) -> None:
        with self._trimming:
            self._written = 0
            trim(self._root, self._max_bytes - self._slack, depth=3)

    def _path(self, installation: int, key: str) -> Path:
        name = hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()
        return self._root / str(installation) / name[:2] / name


def _seal(installation: int, path: Path, value: bytes) -> bytes:
    # Covers the entry's place too, so that a file copied to another key or installation is a miss.
    digest = hashlib.sha256(f"{installation}/{path.name}".encode())
    digest.update(value)
    return digest.digest()
