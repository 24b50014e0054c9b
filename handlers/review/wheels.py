"""The wheel checks: the head's wheels so far, against their baselines, and what is still awaited."""

import contextlib
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from checks.catalog import WHEEL_CHECKS
from checks.model import Link, Report, Severity, Status, Unchecked, code, merge
from checks.report.context import Reference
from handlers.analysis import AnalysisFailed, StoredWheels
from handlers.github.errors import Refused
from handlers.github.types import Run
from handlers.review.artifacts import Artifacts, Cargo, Shipment, matches_workflow
from handlers.review.baseline import Baseline, Baselines, without_partner
from handlers.review.expectation import Expectation
from handlers.review.runs import Trunk, by_workflow
from handlers.review.subject import ReviewInputs
from handlers.work.concurrency import together

# With more runs than this, the artifact lists of finished ones are remembered.
_FEW_RUNS = 4
_RUNS_OF_A_WORKFLOW = 10


class WheelReview(Struct, frozen=True, kw_only=True):
    report: Report = Report()
    baselines: tuple[Reference, ...] = ()
    runs: tuple[Link, ...] = ()
    # Each wheel's artifact, by file name.
    artifacts: dict[str, str] = {}
    advice: str = ""
    # Whether there are wheels, readable or not, or some are awaited.
    concerns_wheels: bool = False


class _Build(Struct, frozen=True):
    run: Run
    cargo: Cargo
    baseline: Baseline
    # What is awaited and what could not be read.
    report: Report


async def review_wheels(inputs: ReviewInputs, trunk: Trunk, runs: Sequence[Run]) -> WheelReview:
    if WHEEL_CHECKS.issubset(inputs.config.disable):
        return WheelReview()
    patterns = inputs.config.wheels.workflows
    workflows = by_workflow(run for run in runs if not patterns or matches_workflow(run, patterns))
    return await _Wheels(inputs, trunk, len(runs)).review(workflows)


class _Wheels:
    def __init__(self, inputs: ReviewInputs, trunk: Trunk, run_count: int) -> None:
        self._inputs = inputs
        self._fresh = bool(inputs.fresh & WHEEL_CHECKS)
        self._artifacts = Artifacts(inputs, remember_lists=run_count > _FEW_RUNS)
        self._baselines = Baselines(inputs, trunk, self._artifacts)
        self._expectation = Expectation(inputs, trunk, self._artifacts)

    async def review(self, workflows: Sequence[Sequence[Run]]) -> WheelReview:
        builds = await together(self._workflow(runs) for runs in workflows)
        status = merge(build.report for build in builds)
        builds = [build for build in builds if build.cargo.shipments]
        if not builds:
            silent = not status.awaiting and not any(item.blocking for item in status.unchecked)
            report = merge([status, await self._nothing_started()]) if silent else status
            return WheelReview(report=report, concerns_wheels=bool(status.awaiting))
        report = await self._check(builds)
        if _has_errors(report, Status.NEW) and await self._base_changed_since(builds):
            obstacle = "they were built before the base branch was changed, so push to build them again"
            builds = [replace(build, baseline=Baseline(obstacle=obstacle)) for build in builds]
            report = await self._check(builds)
        if _has_errors(report, Status.BROKEN_TRUNK):
            report = await self._mark_cured(report, builds)
        self._remark_on(report, builds)
        url_of = self._inputs.subject.url_of
        return WheelReview(
            report=merge([report, status]),
            baselines=_references(report, builds),
            runs=tuple(Link(build.run.title, url_of(build.run)) for build in builds),
            artifacts={
                name: f"{url_of(build.run)}/artifacts/{shipment.artifact.id}"
                for build in builds
                for shipment in build.cargo.shipments
                for name in shipment.filenames
            },
            advice=self._advice(builds) if any(f.status is Status.UNCLASSIFIED for f in report.findings) else "",
            concerns_wheels=True,
        )

    async def _workflow(self, runs: Sequence[Run]) -> _Build:
        """A run for another event, such as a label, may leave out the wheels that an earlier one built."""
        builds = []
        for run in runs[:_RUNS_OF_A_WORKFLOW]:
            builds.append(build := await self._build(run))
            if build.cargo.shipments or build.report.awaiting:
                return build
        return builds[0]

    async def _build(self, run: Run) -> _Build:
        not_begun = run.needs_approval or (run.status == "queued" and run.run_attempt == 1)
        try:
            cargo = Cargo() if not_begun else await self._artifacts.cargo(run, fresh=self._fresh)
        except Refused as error:
            unlisted = Unchecked(f"artifacts of {run.title}", str(error), error.status != 404, WHEEL_CHECKS)
            cargo = Cargo(unopened=(unlisted,))
        baseline = await self._baselines.find(run, cargo) if cargo.filenames else Baseline()
        unchecked = [*cargo.unopened]
        unchecked += (
            Unchecked(f"artifact {s.artifact.name}", s.problem, checks=WHEEL_CHECKS)
            for s in cargo.shipments
            if s.problem
        )
        awaiting = []
        if not run.finished and (cargo.shipments or await self._expectation.makes_wheels(run)):
            note = " (needs a maintainer's approval)" if run.needs_approval else ""
            awaiting.append(Link(run.title + note, self._inputs.subject.url_of(run)))
        elif run.finished and not cargo.shipments:
            unchecked += filter(None, [await self._expectation.gap(run)])
        elif run.finished and not unchecked and baseline.run and baseline.run.workflow == run.workflow:
            unchecked += _not_built(run, cargo, baseline)
        return _Build(run, cargo, baseline, Report(unchecked=tuple(unchecked), awaiting=tuple(awaiting)))

    async def _nothing_started(self) -> Report:
        if not await self._expectation.repository_makes_wheels():
            return Report()
        if self._inputs.subject.has_conflicts:
            reason = "GitHub builds nothing for a pull request that has conflicts"
            return Report(unchecked=(Unchecked("the wheels", reason, checks=WHEEL_CHECKS),))
        self._inputs.remarks.no_wheel_yet = True
        return Report()

    async def _check(self, builds: Sequence[_Build], base: Sequence[Shipment] | None = None) -> Report:
        inputs = self._inputs
        head = _stored([shipment for build in builds for shipment in build.cargo.shipments])
        against = _stored([s for build in builds for s in build.baseline.shipments] if base is None else base)
        if not head:
            return Report()
        try:
            return await inputs.session.workspace.check_wheels(
                head,
                against or None,
                inputs.config,
                deep=inputs.deep,
                release_baseline=inputs.config.baseline.release and base is None,
                fresh=self._fresh,
            )
        except AnalysisFailed as failure:
            return Report(unchecked=(Unchecked("the wheels", str(failure), checks=WHEEL_CHECKS),))

    async def _base_changed_since(self, builds: Sequence[_Build]) -> bool:
        """Such wheels hold the old base, whose faults are not the pull request's."""
        started = [build.run.created_at for build in builds if build.run.is_for_pull]
        with contextlib.suppress(Refused):
            events = await self._inputs.session.api.issue_events(self._inputs.subject.number) if started else []
            return any(event.event == "base_ref_changed" and event.created_at > min(started) for event in events)
        return False

    async def _mark_cured(self, report: Report, builds: Sequence[_Build]) -> Report:
        """An inherited fault that would count as new against the branch's latest build is gone from there."""
        try:
            found = await together(self._baselines.newest(build.baseline, build.cargo) for build in builds)
        except Refused:
            return report
        if not any(found):
            return report
        again = await self._check(builds, [shipment for shipments in found for shipment in shipments])
        cured = {(finding.wheel, finding.fingerprint) for finding in again.findings if finding.status is Status.NEW}
        findings = (
            replace(f, fixed_on_tip=f.status is Status.BROKEN_TRUNK and (f.wheel, f.fingerprint) in cured)
            for f in report.findings
        )
        return replace(report, findings=tuple(findings))

    def _remark_on(self, report: Report, builds: Sequence[_Build]) -> None:
        remarks = self._inputs.remarks
        closer_one_running = any(build.baseline.unfinished for build in builds)
        remarks.provisional |= closer_one_running
        if _has_errors(report, Status.UNCLASSIFIED):
            remarks.unbuilt_base = self._inputs.merge_base
        if closer_one_running and (_has_errors(report, Status.NEW) or _has_errors(report, Status.UNCLASSIFIED)):
            remarks.notices.add(
                "A closer build of the base is still running. The wheels are compared again when it ends."
            )

    def _advice(self, builds: Sequence[_Build]) -> str:
        if obstacle := next((build.baseline.obstacle for build in builds if build.baseline.obstacle), ""):
            cause = f"There is no baseline for these wheels: {obstacle}."
        else:
            cause = (
                f"There is no baseline: no earlier build of {code(self._inputs.subject.base_branch)} has these wheels."
            )
        return (
            f"{cause} To get one, run the wheel workflow on that branch, or set {code('[baseline] branches')} "
            f"or {code('release = true')} in {code('.github/wheeltapper.toml')}."
        )


def _stored(shipments: Sequence[Shipment]) -> list[StoredWheels]:
    return list({shipment.wheels.facts: shipment.wheels for shipment in shipments if shipment.wheels}.values())


def _has_errors(report: Report, status: Status) -> bool:
    return any(finding.status is status and finding.severity is Severity.ERROR for finding in report.findings)


def _not_built(run: Run, cargo: Cargo, baseline: Baseline) -> list[Unchecked]:
    """A green run that builds fewer wheels than the base does so on purpose. A red one may have lost them."""
    failed = run.conclusion != "success"
    reason = "the base has this wheel, and this commit's run " + (
        "failed without it" if failed else "does not build it"
    )
    return [
        Unchecked(name, reason, failed, WHEEL_CHECKS) for name in without_partner(baseline.filenames, cargo.filenames)
    ]


def _references(report: Report, builds: Sequence[_Build]) -> tuple[Reference, ...]:
    built = {(one.name, one.sha): one for build in builds for one in build.baseline.references}
    from_builds = {name for build in builds for name in build.baseline.filenames}
    releases = {" ".join(c.base_wheel.split("-")[:2]) for c in report.changes if c.base_wheel not in from_builds}
    return *built.values(), *(Reference(name=release, detail="the latest release") for release in sorted(releases))
