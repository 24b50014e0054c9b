"""One wheel into facts. Inflating releases the interpreter lock, so members are read by a few threads."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

from checks.model import Progress, Unchecked, code
from checks.phrases import more
from checks.platform import System
from checks.wheel.binary import Kind
from checks.wheel.facts import File, Files, Wheel
from checks.wheel.filenames import looks_like_library
from checks.wheel.limits import Unreadable
from checks.wheel.modules import Modules
from checks.wheel.read.archive import Archive, Member, mode
from checks.wheel.read.batches import contents
from checks.wheel.read.code import read_code
from checks.wheel.read.entry_points import locate
from checks.wheel.read.flaws import find_flaws
from checks.wheel.read.imports import ImportGraph
from checks.wheel.read.members import MemberFacts, examine, is_small
from checks.wheel.read.metadata import read_metadata, wheel_files
from checks.wheel.read.preloads import may_load, with_loading
from checks.wheel.read.sources import Sources, is_test
from checks.wheel.tags import WheelName, parse_filename

# More would only wait for the lock, and each costs memory.
_THREADS_AT_MOST = 4
_SMALL_MEMBERS_PER_UPDATE = 256
_PROBLEMS_SHOWN = 20


def read_wheel(archive: Archive, filename: str, *, deep: bool, progress: Progress) -> tuple[Wheel, list[Unchecked]]:
    """The wheel and its damaged members. Raises `Unreadable` if it is no wheel."""
    name = parse_filename(filename)
    _check_spelling(archive, name)
    found, scripts = [], []
    small = [member for member in archive.members if is_small(member)]
    with _examining(archive, small, f"Reading {filename}", deep, progress) as members:
        metadata = read_metadata(archive)
        folders = tuple(sorted({member.filename.rpartition("/")[0] for member in archive.members}))
        modules = Modules((member.filename for member in archive.members), folders)
        sources = Sources(archive, modules, deep=deep)
        for member in filter(None, islice(members, len(small))):
            if member.source is None:
                found.append(member)
            else:
                sources.add(member.path, member.source)
                if not is_test(member.path) and may_load(member.source):
                    scripts.append(member.path)
        # The large members are still being inflated.
        graph = ImportGraph(sources, modules, metadata.entry_points)
        flaws = tuple(find_flaws(archive, name, metadata, deep=deep))
        found += filter(None, members)
    found.sort(key=lambda member: member.path)
    binaries = tuple(binary for member in found for binary in member.binaries)
    programs = {binary.path for binary in binaries if binary.kind is Kind.EXECUTABLE}
    entry_points = tuple(locate(metadata.entry_points, sources, modules, programs))
    damaged = {member.path: member.problem for member in found if member.problem}
    wheel = Wheel(
        filename=filename,
        project=name.project,
        version=str(name.version),
        size=archive.size,
        tags=metadata.tags,
        requires=metadata.core.requires,
        requires_python=metadata.core.requires_python,
        files=Files.pack(File(one.filename, one.file_size, one.CRC, mode(one)) for one in archive.members),
        folders=folders,
        binaries=binaries,
        placeholders=tuple(member.path for member in found if member.is_placeholder),
        damaged=damaged,
        entry_points=entry_points,
        code=read_code(archive, name, sources, graph, binaries),
        # A damaged archive is listed as such, and would only disagree with its RECORD.
        flaws=() if damaged else flaws,
        deep=deep,
    )
    wheel = with_loading(wheel, scripts, sources.content)
    return wheel, unread_members(wheel)


def unread_members(wheel: Wheel) -> list[Unchecked]:
    unread = [Unchecked(f"{path} in {wheel.filename}", problem) for path, problem in wheel.damaged.items()]
    if (hidden := len(unread) - _PROBLEMS_SHOWN) > 0:
        unread[_PROBLEMS_SHOWN:] = [Unchecked(wheel.filename, f"{more(hidden)} members cannot be read")]
    return unread


def _check_spelling(archive: Archive, name: WheelName) -> None:
    """Refuse member names that pip would not install as the paths that they stand for."""
    # On Windows, Python's zipfile turns backslashes into slashes.
    is_for_windows = all(platform.system is System.WINDOWS for platform in name.platforms)
    for member in wheel_files(archive):
        spelled = member.orig_filename
        if (spelled.replace("\\", "/") if is_for_windows else spelled) != member.filename:
            cause = (
                "has a backslash, so outside Windows"
                if "\\" in spelled and not is_for_windows
                else "is no plain path, so"
            )
            raise Unreadable(
                f"the member name {code(spelled)} {cause} pip finds no .dist-info folder and refuses the wheel"
            )
    for member in () if is_for_windows else archive.members:
        if "\\" in member.orig_filename and (member.filename.endswith(".py") or looks_like_library(member.filename)):
            raise Unreadable(
                f"the member name {code(member.orig_filename)} has a backslash, so outside Windows pip installs a file "
                "of that very name, in no folder from which it could be imported"
            )


@contextmanager
def _examining(
    archive: Archive, small: Sequence[Member], task: str, deep: bool, progress: Progress
) -> Iterator[Iterator[MemberFacts | None]]:
    """Other threads start on the large members at once. This one takes the small ones first, which need the lock."""
    # The largest first, since one huge library usually decides the wall time.
    large = sorted(set(archive.members).difference(small), key=lambda member: -member.file_size)
    # This thread usually has the most to do, so it keeps a core to itself.
    pool = ThreadPoolExecutor(max(min(os.cpu_count() or 1, _THREADS_AT_MOST) - 1, 1))
    futures = {member: pool.submit(examine, archive, member, deep=deep) for member in large}

    def results() -> Iterator[MemberFacts | None]:
        done, total = 0, sum(member.file_size for member in archive.members)
        for count, (member, content) in enumerate(zip(small, contents(archive, small), strict=True)):
            if count % _SMALL_MEMBERS_PER_UPDATE == 0:
                progress(task, done, total)
            yield examine(archive, member, content, deep=deep)
            done += member.file_size
        for member in large:
            if futures[member].cancel():
                del futures[member]
                progress(task, done, total)
                yield examine(archive, member, deep=deep)
                done += member.file_size
        for member, future in reversed(futures.items()):
            yield future.result()
            done += member.file_size
            progress(task, done, total)
        progress(task, total, total)

    try:
        yield results()
    finally:
        pool.shutdown(cancel_futures=True)
