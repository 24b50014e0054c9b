"""The facts of a wheel, a folder of wheels or an artifact zip, and their stored form."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from checks.model import InputError, Progress, Unchecked, no_progress
from checks.wheel.facts import Wheel
from checks.wheel.read import limits
from checks.wheel.read.archive import Archive, Member
from checks.wheel.read.limits import Unreadable, require_at_most
from checks.wheel.read.metadata import wheel_files
from checks.wheel.read.reader import read_wheel

# Raise it whenever the same bytes would give other facts.
FACTS_VERSION = 2


class WheelBatch(Struct, frozen=True):
    wheels: tuple[Wheel, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()


def read_wheels(
    path: Path,
    *,
    name: str | None = None,
    deep: bool = False,
    scratch: Path | None = None,
    progress: Progress = no_progress,
) -> WheelBatch:
    """`name` is the artifact's name, if the file has another. What cannot be read is listed, never raised."""
    reader = _Reader(deep, scratch, progress)
    try:
        if path.is_dir():
            files = sorted(file for file in path.rglob("*.whl") if not file.is_dir())
            return join_batches(reader.read(file, file.name, may_be_artifact=False) for file in files)
    except OSError as error:
        return _failure(name or str(path), error)
    return reader.read(path, name or path.name, may_be_artifact=True)


def join_batches(batches: Iterable[WheelBatch]) -> WheelBatch:
    """A wheel that arrives twice, as in two artifacts, is kept once."""
    wheels: dict[str, list[Wheel]] = {}
    unchecked: dict[Unchecked, None] = {}
    for batch in batches:
        unchecked.update(dict.fromkeys(batch.unchecked))
        for wheel in batch.wheels:
            if wheel not in (namesakes := wheels.setdefault(wheel.filename, [])):
                namesakes.append(wheel)
    return WheelBatch(tuple(wheel for namesakes in wheels.values() for wheel in namesakes), tuple(unchecked))


def encode_batch(batch: WheelBatch) -> bytes:
    return msgspec.msgpack.encode((FACTS_VERSION, batch))


def decode_batch(data: bytes) -> WheelBatch:
    """Raises `InputError` for facts that are damaged or were stored by another version."""
    try:
        version, facts = msgspec.msgpack.decode(data, type=tuple[int, msgspec.Raw])
        if version != FACTS_VERSION:
            raise InputError(f"the stored wheel facts have version {version}, not {FACTS_VERSION}")
        return msgspec.msgpack.decode(facts, type=WheelBatch)
    except msgspec.DecodeError as error:
        raise InputError(f"the stored wheel facts are damaged: {error}") from error


class _Reader(Struct, frozen=True):
    deep: bool
    scratch: Path | None
    progress: Progress

    def read(self, path: Path, name: str, *, may_be_artifact: bool, outer: Archive | None = None) -> WheelBatch:
        try:
            with Archive(path, outer) as archive:
                if may_be_artifact and not wheel_files(archive):
                    inner = [member for member in archive.members if _is_wheel(member)]
                    if inner or not name.endswith(".whl"):
                        return self._read_artifact(archive, inner)
                wheel, problems = read_wheel(archive, name, deep=self.deep, progress=self.progress)
                return WheelBatch((wheel,), tuple(problems))
        except (Unreadable, OSError, MemoryError) as error:
            return _failure(name, error)

    def _read_artifact(self, archive: Archive, wheels: list[Member]) -> WheelBatch:
        require_at_most(len(wheels), limits.MAX_WHEELS_IN_ARTIFACT, "wheels")
        return join_batches(self._read_inner(archive, member) for member in wheels)

    def _read_inner(self, archive: Archive, member: Member) -> WheelBatch:
        """A zip is read from its end, so each wheel is first written out. Archives inside it are only data."""
        import tempfile

        name = posixpath.basename(member.filename)
        try:
            require_at_most(member.file_size, limits.MAX_ARCHIVE_BYTES, "bytes")
            with tempfile.NamedTemporaryFile(dir=self.scratch, suffix=".whl") as copy:
                copy.writelines(archive.blocks(member))
                copy.flush()
                return self.read(Path(copy.name), name, may_be_artifact=False, outer=archive)
        except (Unreadable, OSError) as error:
            return _failure(name, error)


def _is_wheel(member: Member) -> bool:
    # Finder adds a `._name` file beside each file that it zips.
    return member.filename.endswith(".whl") and not posixpath.basename(member.filename).startswith("._")


def _failure(name: str, error: Exception) -> WheelBatch:
    if isinstance(error, OSError):
        reason = (error.strerror or str(error)).lower()
    else:
        reason = str(error) or "there is not enough memory to read it"
    return WheelBatch(unchecked=(Unchecked(name, reason),))
