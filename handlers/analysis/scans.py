"""One pass over a job's log or a source tarball, in flat memory. This runs in the child."""

import contextlib
import tarfile
import zlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from checks.ci.logs import MAX_LINE, TIMED_OUT, log_errors
from checks.tree import is_blob
from handlers.analysis.limits import MIB
from handlers.analysis.messages import BlobsFound, LogRead

_LOG_TAIL = MIB // 4
_LARGEST_UNPACKED = 4096 * MIB
_LARGEST_FILE = 8 * MIB
_FULL_ANSWER = 32 * MIB


def read_log(path: Path) -> LogRead:
    with path.open(encoding="utf-8", errors="replace") as log:
        errors = log_errors(iter(partial(log.readline, MAX_LINE * 64), ""))
    with path.open("rb") as raw:
        raw.seek(max(0, path.stat().st_size - _LOG_TAIL))
        return LogRead(errors, TIMED_OUT.encode() in raw.read())


def search_tarball(path: Path, wanted: Mapping[str, str]) -> BlobsFound:
    """A damaged tarball gives what came before the damage."""
    found: dict[str, bytes] = {}
    left, size = dict(wanted), 0
    with contextlib.suppress(tarfile.TarError, EOFError, OSError, zlib.error), tarfile.open(path, "r|gz") as archive:
        while left and (member := archive.next()) and member.offset + member.size < _LARGEST_UNPACKED:
            # tarfile would keep every header.
            archive.members.clear()  # type: ignore[attr-defined]
            blob = left.pop(member.name.partition("/")[2], None)
            if blob and member.isfile() and member.size <= _LARGEST_FILE and (file := archive.extractfile(member)):
                content = file.read()
                if is_blob(blob, content):
                    found[blob] = content
                    size += len(content)
            if size >= _FULL_ANSWER:
                return BlobsFound(found, is_full=True)
    return BlobsFound(found)
