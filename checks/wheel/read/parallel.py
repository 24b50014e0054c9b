"""Shares a wheel's members out. Inflating releases the interpreter lock, so threads help with the large ones."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice

from checks.model import InChild, no_progress
from checks.wheel.limits import MIB
from checks.wheel.read.archive import Archive, Member
from checks.wheel.read.members import PYTHON_SUFFIXES, MemberFacts, examine, is_small
from checks.wheel.read.sources import is_test

# More would only wait for the lock, and each costs memory.
_THREADS_AT_MOST = 4
_SMALL_MEMBERS_PER_UPDATE = 256
# With less Python code a fork costs more than it saves. With more of the rest, inflating decides the time.
_FORK_FROM_PYTHON_BYTES = 2 * MIB
_FORK_UP_TO_OTHER_BYTES = 256 * MIB

# Told how many bytes are read, and of how many.
Advance = Callable[[int, int], None]
# The members that this thread reads, with all Python files but the tests. Then the rest, which may have to be awaited.
Examined = tuple[Iterator[MemberFacts], Iterator[MemberFacts]]


@contextmanager
def examining(archive: Archive, advance: Advance, in_child: InChild | None, *, deep: bool) -> Iterator[Examined]:
    """A wheel with much Python code keeps this process busy, so a child gets its other members."""
    python: list[Member] = []
    others: list[Member] = []
    for member in archive.members:
        path = member.filename
        (python if path.endswith(PYTHON_SUFFIXES) and not is_test(path) else others).append(member)
    if not in_child or _size(python) < _FORK_FROM_PYTHON_BYTES or _size(others) > _FORK_UP_TO_OTHER_BYTES:
        with _in_threads(archive, archive.members, advance, deep) as examined:
            yield examined
        return

    def examine_others() -> list[MemberFacts]:
        with _in_threads(archive, others, partial(no_progress, ""), deep) as parts:
            # The only sources here are tests, which are verified but never scanned.
            return [member for part in parts for member in part if member.source is None]

    with (
        in_child(lambda: pickle.dumps(examine_others())) as wait,
        _in_threads(archive, python, advance, deep) as (small, large),
    ):

        def rest() -> Iterator[MemberFacts]:
            yield from large
            # What stopped the child happens again here, where it can be reported.
            yield from pickle.loads(result) if (result := wait()) else examine_others()

        yield small, rest()


@contextmanager
def _in_threads(archive: Archive, members: Sequence[Member], advance: Advance, deep: bool) -> Iterator[Examined]:
    """Other threads start on the large members at once. This one takes the small ones first, which need the lock."""
    small = [member for member in members if is_small(member)]
    # The largest first, since one huge library usually decides the wall time.
    large = sorted(set(members).difference(small), key=lambda member: -member.file_size)
    # This thread usually has the most to do, so it keeps a core to itself.
    pool = ThreadPoolExecutor(max(min(os.cpu_count() or 1, _THREADS_AT_MOST) - 1, 1))
    futures = {member: pool.submit(examine, archive, member, deep=deep) for member in large}

    def results() -> Iterator[MemberFacts | None]:
        done, total = 0, _size(members)
        for count, (member, content) in enumerate(zip(small, archive.contents(small), strict=True)):
            if count % _SMALL_MEMBERS_PER_UPDATE == 0:
                advance(done, total)
            yield examine(archive, member, content, deep=deep)
            done += member.file_size
        for member in large:
            if futures[member].cancel():
                del futures[member]
                advance(done, total)
                yield examine(archive, member, deep=deep)
                done += member.file_size
        for member, future in reversed(futures.items()):
            yield future.result()
            done += member.file_size
            advance(done, total)
        advance(total, total)

    try:
        each = results()
        yield filter(None, islice(each, len(small))), filter(None, each)
    finally:
        pool.shutdown(cancel_futures=True)


def _size(members: Sequence[Member]) -> int:
    return sum(member.file_size for member in members)
