"""From a webhook event to the jobs that it calls for, without any call to GitHub."""

from gidgethub.routing import Router
from gidgethub.sansio import Event

from checks.model import InputError
from handlers.events import check_runs, comments, merge_groups, pulls, workflows
from handlers.work.jobs import Job

_ROUTER = Router(check_runs.router, comments.router, merge_groups.router, pulls.router, workflows.router)


async def jobs_for(event: Event) -> list[Job]:
    """An event that we ignore gives no job. Raises InputError for a malformed payload."""
    if not isinstance(event.data, dict) or not isinstance(event.data.get("action", ""), str):
        raise InputError("the payload is not a GitHub event")
    jobs: list[Job] = []
    await _ROUTER.dispatch(event, jobs)
    return jobs
