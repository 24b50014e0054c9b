"""Find the wheels among a run's artifacts, and have each artifact read once."""

import asyncio
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from msgspec import Struct

from checks.catalog import WHEEL_CHECKS
from checks.model import Unchecked, code
from checks.wheel.read.limits import MAX_ARCHIVE_BYTES
from handlers.analysis import AnalysisFailed, StoredWheels
from handlers.github.errors import Refused, Unavailable
from handlers.github.types import Artifact, Run
from handlers.review.runs import version_of
from handlers.review.subject import ReviewInputs
from handlers.work.concurrency import Once, together

_SAYS_WHEEL = re.compile(r"(?i)wheel|whl|cibw")
_MAY_HOLD_WHEELS = re.compile(r"(?i)(?<![a-z])(?:b?dist|packages?|pypi|cp3\d+)|manylinux|musllinux|^artifact$")
_HOLDS_OTHER_THINGS = re.compile(
    r"(?i)(?<![a-z])(?:logs?|coverage|reports?|junit|results?|docs?|documentation|html|sdist|sarif|screenshots?"
    r"|traces?|s?c?cache|github-pages)(?![a-z])|\.(?:txt|json|xml|md|gz|tgz|xz|zst|bz2|tar|png|dockerbuild)$"
)
# While one artifact is analysed, the next ones download.
_AT_ONCE = 3
_MOST_ARTIFACTS = 300
# How far we look into a run's artifacts when no name suggests a wheel.
_MOST_PROBES = 8
_MOST_PROBED_BYTES = 256 << 20


class Shipment(Struct, frozen=True):
    """One artifact, and the wheels in it or why they could not be read."""

    artifact: Artifact
    wheels: StoredWheels | None = None
    problem: str = ""
    # Whether the problem may pass.
    passing: bool = False

    @property
    def filenames(self) -> tuple[str, ...]:
        return self.wheels.filenames if self.wheels else ()

    @property
    def has_wheels(self) -> bool:
        """Sound or damaged."""
        damaged = self.wheels and any(".whl" in item.what for item in self.wheels.unchecked)
        return bool(self.filenames or damaged)


class Cargo(Struct, frozen=True):
    """What a run's artifacts hold, leaving out those that have nothing to do with wheels."""

    shipments: tuple[Shipment, ...] = ()
    unopened: tuple[Unchecked, ...] = ()

    @property
    def filenames(self) -> list[str]:
        return [name for shipment in self.shipments for name in shipment.filenames]


def matches_workflow(run: Run, patterns: Iterable[str]) -> bool:
    names = (run.name, run.workflow, PurePosixPath(run.workflow).name, PurePosixPath(run.workflow).stem)
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names)


def suggests_wheels(run: Run) -> bool:
    return bool(_SAYS_WHEEL.search(f"{run.name} {run.workflow}"))


class Artifacts:
    def __init__(self, inputs: ReviewInputs, *, remember_lists: bool) -> None:
        """`remember_lists` saves a call for each finished run, at the price of not seeing an artifact go."""
        self._inputs = inputs
        self._remember_lists = remember_lists and not inputs.fresh & WHEEL_CHECKS
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._lists: Once[list[Artifact]] = Once()
        self._shipments: Once[Shipment] = Once()

    async def cargo(self, run: Run, *, only: Collection[str] | None = None, fresh: bool = False) -> Cargo:
        """`only` picks artifacts by name."""
        listed = [artifact for artifact in await self._listed(run) if only is None or artifact.name in only]
        likely = [artifact for artifact in listed if only is not None or self._is_likely(run, artifact)]
        expected = set(likely)
        others = sorted(filter(self._may_probe, set(listed) - expected), key=lambda a: (a.size_in_bytes, a.name))
        probes = _within_budget(others)
        read = await self._read_all([*likely[:_MOST_ARTIFACTS], *probes], fresh)
        unopened = others[len(probes) :]
        if any(shipment.has_wheels for shipment in read if shipment.artifact in probes):
            read += await self._read_all(unopened[:_MOST_ARTIFACTS], fresh)
            unopened = unopened[_MOST_ARTIFACTS:]
        advice = f"name the artifacts that hold wheels in {code('[wheels] artifacts')}"
        notes = [
            Unchecked(f"{len(left)} artifacts of {run.title}", f"{reason}; {advice}", blocking, WHEEL_CHECKS)
            for left, reason, blocking in (
                (likely[_MOST_ARTIFACTS:], f"only {_MOST_ARTIFACTS} are read from one run", True),
                (unopened, "their names do not suggest wheels, so they were not opened", False),
            )
            if left
        ]
        kept = (s for s in read if s.has_wheels or (s.artifact in expected and _went_wrong(s)))
        return Cargo(tuple(kept), tuple(notes))

    async def made_wheels(self, run: Run) -> bool:
        """Where a name leaves no doubt, nothing is downloaded, and the artifact may have expired."""
        likely = [artifact for artifact in await self._listed(run) if self._is_likely(run, artifact)]
        if any(_SAYS_WHEEL.search(artifact.name) or artifact.expired for artifact in likely):
            return True
        for artifact in sorted(likely, key=lambda artifact: artifact.size_in_bytes)[:_MOST_PROBES]:
            if (await self._read(artifact, False)).has_wheels:
                return True
        return any(shipment.has_wheels for shipment in (await self.cargo(run)).shipments)

    def _is_likely(self, run: Run, artifact: Artifact) -> bool:
        name, settings = artifact.name, self._inputs.config.wheels
        if settings.artifacts:
            return any(name == pattern or fnmatchcase(name, pattern) for pattern in settings.artifacts)
        if name.endswith(".whl"):
            return True
        if _HOLDS_OTHER_THINGS.search(name):
            return False
        named = _SAYS_WHEEL.search(name) or _MAY_HOLD_WHEELS.search(name)
        return bool(named) or suggests_wheels(run) or matches_workflow(run, settings.workflows)

    def _may_probe(self, artifact: Artifact) -> bool:
        plausible = _SAYS_WHEEL.search(artifact.name) or not _HOLDS_OTHER_THINGS.search(artifact.name)
        return bool(plausible) and not artifact.expired and not self._inputs.config.wheels.artifacts

    async def _listed(self, run: Run) -> list[Artifact]:
        session = self._inputs.session

        async def ask() -> list[Artifact]:
            # A job that is run again leaves two of one name, and the higher id may be the older.
            ordered = sorted(
                await session.api.artifacts(run.id), key=lambda artifact: (artifact.created_at, artifact.id)
            )
            return sorted({artifact.name: artifact for artifact in ordered}.values(), key=lambda a: a.name)

        async def load() -> list[Artifact]:
            if not (version := version_of(run)):
                return await ask()
            return await session.memo(f"artifacts/{version}", list[Artifact], ask, fresh=not self._remember_lists)

        return await self._lists.get(run.id, load)

    async def _read_all(self, artifacts: Iterable[Artifact], fresh: bool) -> list[Shipment]:
        return await together(self._read(artifact, fresh) for artifact in artifacts)

    async def _read(self, artifact: Artifact, fresh: bool) -> Shipment:
        async def load() -> Shipment:
            inputs = self._inputs
            name = inputs.session.api.name
            key = f"{name}/{artifact.id}/{artifact.digest}/{artifact.size_in_bytes}/{artifact.created_at}"
            known = await asyncio.to_thread(inputs.session.workspace.known_wheels, key, deep=inputs.deep)
            if known and (artifact.expired or not fresh):
                return Shipment(artifact, known)
            if artifact.expired:
                return Shipment(artifact, problem="it has expired")
            async with self._turns:
                shipment = await self._download(artifact, key, fresh)
            # A rerun that cannot have the bytes again must not make a known failure vanish.
            return Shipment(artifact, known) if known and shipment.problem else shipment

        return await self._shipments.get(artifact.id, load)

    async def _download(self, artifact: Artifact, key: str, fresh: bool) -> Shipment:
        inputs = self._inputs
        workspace = inputs.session.workspace
        with workspace.scratch() as folder:
            path = folder / "artifact"
            try:
                await inputs.session.api.download_artifact(artifact, path, MAX_ARCHIVE_BYTES)
                wheels = await workspace.read_wheels(path, key=key, name=artifact.name, deep=inputs.deep, fresh=fresh)
            except Refused as error:
                gone = error.status in (404, 410)
                return Shipment(artifact, problem="it has expired or was deleted" if gone else str(error))
            except Unavailable as error:
                inputs.remarks.trouble = str(error)
                return Shipment(artifact, problem="its download kept failing", passing=True)
            except AnalysisFailed as failure:
                return Shipment(artifact, problem=str(failure))
        return Shipment(artifact, wheels)


def _within_budget(artifacts: list[Artifact]) -> list[Artifact]:
    """As much of the list's start as may be probed."""
    chosen = artifacts[:_MOST_PROBES]
    while sum(artifact.size_in_bytes for artifact in chosen) > _MOST_PROBED_BYTES:
        chosen.pop()
    return chosen


def _went_wrong(shipment: Shipment) -> bool:
    return shipment.wheels is None or bool(shipment.wheels.unchecked)
