"""One wheel into facts. Inflating releases the interpreter lock, so members are read by a few threads."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed

from msgspec.structs import replace

from checks.model import Progress, Unchecked
from checks.wheel.facts import Wheel
from checks.wheel.load.installation import Installation
from checks.wheel.read.archive import BLOCK, Archive
from checks.wheel.read.members import MemberFacts, examine
from checks.wheel.read.metadata import read_metadata
from checks.wheel.read.preloads import find_preloads
from checks.wheel.tags import parse_filename

# More would only wait for the lock, and each costs memory.
_THREADS_AT_MOST = 4
_SMALL_MEMBERS_PER_UPDATE = 256
_PROBLEMS_SHOWN = 20


def read_wheel(archive: Archive, filename: str, *, deep: bool, progress: Progress) -> tuple[Wheel, list[Unchecked]]:
    """The wheel and its damaged members. Raises `Unreadable` if it is no wheel."""
    name = parse_filename(filename)
    metadata = read_metadata(archive)
    found = sorted(
        filter(None, _examine_all(archive, f"Reading {filename}", deep, progress)), key=lambda member: member.path
    )
    binaries = tuple(binary for member in found for binary in member.binaries)
    damaged = [member for member in found if member.problem]
    wheel = Wheel(
        filename=filename,
        project=name.project,
        version=str(name.version),
        size=archive.size,
        tags=metadata.tags,
        requires=metadata.requires,
        folders=tuple(sorted({member.filename.rpartition("/")[0] for member in archive.members})),
        binaries=binaries,
        placeholders=tuple(member.path for member in found if member.is_placeholder),
        damaged=tuple(member.path for member in damaged),
        deep=deep,
    )
    # Searching the Python files takes as long as inflating them, and matters only if the loader misses a shipped file.
    misses = (miss for platform in name.platforms for miss in Installation(wheel, platform).linkage.misses)
    if any(miss.meant for miss in misses):
        wheel = replace(wheel, preloads=find_preloads(archive, wheel))
    problems = [Unchecked(f"{member.path} in {filename}", member.problem) for member in damaged[:_PROBLEMS_SHOWN]]
    if len(damaged) > _PROBLEMS_SHOWN:
        problems.append(Unchecked(filename, f"{len(damaged) - _PROBLEMS_SHOWN:,} more members cannot be read"))
    return wheel, problems


def _examine_all(archive: Archive, task: str, deep: bool, progress: Progress) -> Iterator[MemberFacts | None]:
    """Small members hold the interpreter lock, so one thread reads them all while the others inflate large ones."""
    small = [member for member in archive.members if member.file_size <= BLOCK]
    # The largest first, since one huge library usually decides the wall time.
    large = sorted((member for member in archive.members if member.file_size > BLOCK), key=lambda one: -one.file_size)
    done, total = 0, sum(member.file_size for member in archive.members)
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _THREADS_AT_MOST))
    try:
        sizes = {pool.submit(examine, archive, member, deep=deep): member.file_size for member in large}
        for count, member in enumerate(small):
            if count % _SMALL_MEMBERS_PER_UPDATE == 0:
                progress(task, done, total)
            yield examine(archive, member, deep=deep)
            done += member.file_size
        for future in as_completed(sizes):
            yield future.result()
            done += sizes[future]
            progress(task, done, total)
    finally:
        pool.shutdown(cancel_futures=True)
