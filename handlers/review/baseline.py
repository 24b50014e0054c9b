"""Which build a head's wheels are compared with: the closest one whose code they contain."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field

from checks.model import code
from checks.phrases import count
from checks.report.context import Reference
from checks.wheel.pairing import Partners
from handlers.github.errors import Refused
from handlers.github.types import UNKNOWN_TIME, Run
from handlers.review.artifacts import Artifacts, Cargo, Shipment, suggests_wheels
from handlers.review.runs import Trunk
from handlers.review.subject import ReviewInputs

# On each branch: runs of the same workflow, and other workflows.
_MOST_RUNS = 10
_MOST_WORKFLOWS = 8
_MINUTES_IN = {"day": 24 * 60, "hour": 60, "minute": 1}


@dataclass
class Baseline:
    shipments: list[Shipment] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    # The closest run that served, and its branch.
    run: Run | None = None
    branch: str = ""
    # A closer build is still running.
    unfinished: bool = False
    # Why a build could not serve.
    obstacle: str = ""

    @property
    def filenames(self) -> list[str]:
        return [name for shipment in self.shipments for name in shipment.filenames]


class Baselines:
    def __init__(self, inputs: ReviewInputs, trunk: Trunk, artifacts: Artifacts) -> None:
        self._inputs = inputs
        self._trunk = trunk
        self._artifacts = artifacts

    async def find(self, head: Run, cargo: Cargo) -> Baseline:
        """A red run may hold only some of the wheels, so the rest are looked for further back."""
        baseline = Baseline()
        try:
            async for branch, run in self._candidates(head):
                if not await self._take_from(run, branch, head, cargo, baseline):
                    break
        except Refused as error:
            baseline.obstacle = str(error)
        return baseline

    async def newest(self, baseline: Baseline, cargo: Cargo) -> list[Shipment]:
        """The partners in the branch's latest good build, if that is later than the baseline."""
        if baseline.run is None:
            return []
        runs = await self._trunk.of_workflow(baseline.run, baseline.branch)
        latest = next((run for run in runs if run.finished and run.conclusion != "cancelled"), baseline.run)
        if latest.order <= baseline.run.order or latest.head_sha == baseline.run.head_sha:
            return []
        return _partners(await self._open(latest, cargo, cargo.filenames), cargo.filenames)

    async def _candidates(self, head: Run) -> AsyncIterator[tuple[str, Run]]:
        for branch in self._trunk.branches:
            taken = 0
            async for run in self._trunk.contained(head, branch, same_workflow=True):
                yield branch, run
                if (taken := taken + 1) == _MOST_RUNS:
                    break
            # Some projects build their branches' wheels in a workflow of their own.
            others: dict[str, Run] = {}
            async for run in self._trunk.contained(head, branch, same_workflow=False):
                if run.finished and run.conclusion != "cancelled":
                    others.setdefault(run.workflow, run)
            for run in sorted(others.values(), key=suggests_wheels, reverse=True)[:_MOST_WORKFLOWS]:
                yield branch, run

    async def _take_from(self, run: Run, branch: str, head: Run, cargo: Cargo, baseline: Baseline) -> bool:
        """Add the partners that the run has. Returns whether to look further."""
        lacking = without_partner(cargo.filenames, baseline.filenames)
        paired = set(cargo.filenames) - set(lacking)
        # A failed head may lack wheels, which only the whole of the base's build can show.
        whole = head.finished and head.conclusion != "success" and not baseline.shipments
        opened = await self._open(run, cargo, lacking, whole=whole)
        # An older artifact that also holds a wheel already paired would give that wheel two partners.
        doubling = {shipment.artifact.id for shipment in _partners(opened, paired)}
        useful = [shipment for shipment in _partners(opened, lacking) if shipment.artifact.id not in doubling]
        if useful:
            baseline.shipments += [s for s in opened if s.filenames] if whole else useful
            baseline.references.append(await self._reference(run, branch, head))
            if baseline.run is None:
                baseline.run, baseline.branch = run, branch
        if not without_partner(lacking, baseline.filenames):
            return False
        baseline.unfinished |= not run.finished
        troubled = [shipment for shipment in opened if not shipment.filenames]
        if troubled and not baseline.obstacle:
            reason = troubled[0].problem or "it is damaged"
            baseline.obstacle = (
                f"the artifact {code(troubled[0].artifact.name)} of {code(branch)} is of no use: {reason}"
            )
        # What a sound and complete build lacks, older ones lack too: the wheel is new.
        complete = bool(useful) and run.conclusion == "success" and run.workflow == head.workflow and not troubled
        return not complete and not any(shipment.passing for shipment in troubled)

    async def _open(self, run: Run, head: Cargo, wanted: Sequence[str], *, whole: bool = False) -> Sequence[Shipment]:
        """A base often builds more than a pull request does, so the artifacts that are named alike come first."""
        if not whole:
            names = {shipment.artifact.name for shipment in _partners(head.shipments, wanted)}
            alike = await self._artifacts.cargo(run, only=names)
            if not without_partner(wanted, alike.filenames):
                return alike.shipments
        return (await self._artifacts.cargo(run)).shipments

    async def _reference(self, run: Run, branch: str, head: Run) -> Reference:
        inputs, origin = self._inputs, ""
        if branch == inputs.subject.base_branch:
            origin = await self._trunk.origin(head) or (inputs.tip if inputs.tip == inputs.merge_base else "")
        choice = "" if run.head_sha == origin else "; the nearest earlier build" if origin else "; estimated by time"
        return Reference(name=branch, sha=run.head_sha, url=inputs.subject.url_of(run), detail=_age(run, head) + choice)


def without_partner(filenames: Iterable[str], others: Sequence[str]) -> list[str]:
    partners = Partners(others)
    return [name for name in filenames if not partners.of(name)]


def _partners(shipments: Iterable[Shipment], filenames: Iterable[str]) -> list[Shipment]:
    wanted = Partners(filenames)
    return [shipment for shipment in shipments if any(map(wanted.of, shipment.filenames))]


def _age(run: Run, head: Run) -> str:
    if UNKNOWN_TIME in (run.created_at, head.created_at):
        return "built at an unknown time"
    minutes = int((head.created_at - run.created_at).total_seconds() / 60)
    if not minutes:
        return "built at the same time"
    size, unit = next((size, unit) for unit, size in _MINUTES_IN.items() if abs(minutes) >= 2 * size or size == 1)
    return f"built {count(round(abs(minutes) / size), unit)} {'earlier' if minutes > 0 else 'later'}"
