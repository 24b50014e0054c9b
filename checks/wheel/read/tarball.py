"""The files of a tarball, one after another, in constant memory."""

import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from checks.wheel import limits
from checks.wheel.limits import ExpansionBudget, Unreadable, require_at_most
from checks.wheel.read.archive import BLOCK


def tar_entries(path: Path, budget: ExpansionBudget | None) -> Iterator[tuple[str, int, Callable[[], Iterator[bytes]]]]:
    """Each regular file's name and size, and a way to its content. A second pass needs no `budget`."""
    with _damage_named(), tarfile.open(path) as tarball:
        for number, member in enumerate(iter(tarball.next, None), 1):
            require_at_most(number, limits.MAX_MEMBERS, "members")
            if budget:
                budget.spend(member.size)
            if member.isfile():
                yield member.name, member.size, partial(_blocks, tarball, member)
            # tarfile would keep every header.
            tarball.members.clear()  # type: ignore[attr-defined]
        # tarfile takes a damaged header for the end. Reading on also has the compression's checksum verified.
        padding = tarball.fileobj.read(BLOCK)
        if not padding or padding.strip(b"\0"):
            raise tarfile.ReadError


def _blocks(tarball: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    with _damage_named():
        if file := tarball.extractfile(member):
            yield from iter(partial(file.read, BLOCK), b"")


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, ValueError, RecursionError) as error:
        raise Unreadable("it is no sound tar archive; the download may have been cut short") from error
