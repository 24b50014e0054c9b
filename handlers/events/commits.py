"""Other events call for the review of a commit of the default branch."""

from handlers.events.payload import Payload
from handlers.work.jobs import Job, Request, ReviewCommit


def trunk_commit(payload: Payload, branch: str, sha: str, *, run: int = 0, request: Request | None = None) -> list[Job]:
    repository = payload.repository
    if not branch or branch != repository.default_branch:
        return []
    url = repository.html_url
    return [ReviewCommit(**payload.origin, head_sha=sha, branch=branch, repository_url=url, run=run, request=request)]
