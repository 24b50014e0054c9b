"""Which of a head's runs should make wheels. Only those are awaited, and only their silence is a gap."""

import time
from collections.abc import Awaitable, Callable, Iterable

from checks.catalog import WHEEL_CHECKS
from checks.model import Unchecked
from handlers.github.errors import Refused
from handlers.github.types import Run
from handlers.review.artifacts import Artifacts, matches_workflow, suggests_wheels
from handlers.review.runs import Trunk
from handlers.review.subject import ReviewInputs

_RUNS_CONSULTED = 3
_WORKFLOWS_CONSULTED = 4
_HABIT_SECONDS = 6 * 3600


class Expectation:
    def __init__(self, inputs: ReviewInputs, trunk: Trunk, artifacts: Artifacts) -> None:
        self._inputs = inputs
        self._trunk = trunk
        self._artifacts = artifacts

    async def makes_wheels(self, run: Run) -> bool:
        return await self._on_trunk(run) or await self._habit(f"anywhere/{run.workflow}", self._anywhere, run)

    async def gap(self, run: Run) -> Unchecked | None:
        """What to say of a run that finished with no wheel."""
        if run.conclusion != "success":
            outcome = {"cancelled": "was cancelled", "startup_failure": "failed to start"}.get(run.conclusion, "failed")
            return _missing(run, f"the run {outcome} and left no wheel", True) if await self.makes_wheels(run) else None
        # A pull request can teach us a habit, so only the repository's own word makes a green run suspect.
        if not await self._on_trunk(run):
            return None
        if not self._inputs.config.wheels.workflows and await self._skipped_jobs(run):
            return _missing(run, "the run skipped some jobs and uploaded no wheel", False)
        return _missing(run, "the run passed but uploaded no wheel, though this workflow should", True)

    async def repository_makes_wheels(self) -> bool:
        if self._inputs.config.wheels.workflows:
            return True
        try:
            runs = [run for branch in self._trunk.branches for run in await self._trunk.recent(branch)]
        except Refused:
            return False
        workflows = {run.workflow: run for run in runs}.values()
        for run in sorted(workflows, key=suggests_wheels, reverse=True)[:_WORKFLOWS_CONSULTED]:
            if await self._on_trunk(run):
                return True
        return False

    async def _on_trunk(self, run: Run) -> bool:
        if patterns := self._inputs.config.wheels.workflows:
            return matches_workflow(run, patterns)
        return await self._habit(f"{self._trunk.branches}/{run.workflow}", self._on_branches, run)

    async def _on_branches(self, like: Run) -> list[Run]:
        runs = [_consulted(await self._trunk.of_workflow(like, branch)) for branch in self._trunk.branches]
        return [run for of_branch in runs for run in of_branch]

    async def _anywhere(self, like: Run) -> list[Run]:
        return _consulted(await self._trunk.earlier_anywhere(like))

    async def _habit(self, name: str, history: Callable[[Run], Awaitable[list[Run]]], like: Run) -> bool:
        """Whether any of those runs made wheels. Asking again at each review would cost calls for every workflow."""
        inputs = self._inputs
        key = f"habit/{name}/{inputs.config.wheels}"
        known = None if inputs.fresh else await inputs.session.recall(key, tuple[bool, float])
        if known and time.time() - known[1] < _HABIT_SECONDS:
            return known[0]
        try:
            runs = await history(like)
            made = False
            for run in runs:
                made = made or await self._artifacts.made_wheels(run)
        except Refused:
            return False
        if made or (not inputs.remarks.trouble and any(run.conclusion == "success" for run in runs)):
            await inputs.session.remember(key, (made, time.time()))
        return made

    async def _skipped_jobs(self, run: Run) -> bool:
        try:
            return any(job.conclusion == "skipped" for job in await self._inputs.session.api.ci_jobs(run.id))
        except Refused:
            return False


def _consulted(runs: Iterable[Run]) -> list[Run]:
    finished = (run for run in runs if run.finished)
    return sorted(finished, key=lambda run: run.conclusion != "success")[:_RUNS_CONSULTED]


def _missing(run: Run, reason: str, blocking: bool) -> Unchecked:
    return Unchecked(f"wheels of {run.title}", reason, blocking, WHEEL_CHECKS)
