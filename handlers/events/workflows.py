"""A workflow run or one of its jobs moved on."""

from gidgethub.routing import Router
from gidgethub.sansio import Event
from msgspec import Struct

from handlers.events.commits import trunk_commit
from handlers.events.merge_groups import group_of_branch
from handlers.events.payload import Payload, on, read
from handlers.github.types import Run
from handlers.work.jobs import FindPulls, Job, RevisitPulls

router = Router()


class _RunPayload(Payload, frozen=True, kw_only=True):
    workflow_run: Run


class _Job(Struct, frozen=True):
    head_sha: str
    head_branch: str = ""
    name: str = ""
    workflow_name: str = ""
    conclusion: str = ""


class _JobPayload(Payload, frozen=True, kw_only=True):
    workflow_job: _Job


@on(router, "workflow_run", "requested", "in_progress", "completed")
async def run_changed(event: Event, jobs: list[Job]) -> None:
    payload = read(event, _RunPayload)
    run = payload.workflow_run
    if not run.is_build or not run.head_sha:
        return
    if run.event == "merge_group":
        jobs.extend(group_of_branch(payload, run.head_branch, run.head_sha))
        return
    owner = run.head_repository.full_name.partition("/")[0]
    label = f"{owner}:{run.head_branch}" if owner and run.head_branch else ""
    jobs.append(FindPulls(**payload.origin, head_sha=run.head_sha, head_label=label))
    if payload.action == "completed" and not run.is_for_pull:
        jobs.append(RevisitPulls(**payload.origin, sha=run.head_sha if run.run_attempt == 1 else ""))
        jobs.extend(trunk_commit(payload, run.head_branch, run.head_sha, run=run.id))


@on(router, "workflow_job", "completed")
async def job_ended(event: Event, jobs: list[Job]) -> None:
    """Show a failure or a wheel before its whole run ends. A review after every job would use up the rate limit."""
    payload = read(event, _JobPayload)
    job = payload.workflow_job
    made_wheel = job.conclusion == "success" and "wheel" in f"{job.workflow_name} {job.name}".lower()
    if made_wheel or job.conclusion in ("failure", "timed_out"):
        group = group_of_branch(payload, job.head_branch, job.head_sha)
        jobs.extend(group or [FindPulls(**payload.origin, head_sha=job.head_sha)])
