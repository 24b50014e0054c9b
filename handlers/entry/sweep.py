"""Find the pull requests that need a review: for a commit, for a new baseline, or because an event never came."""

import asyncio
import time
from datetime import timedelta

from handlers.events.comments import command_job
from handlers.github.errors import Refused
from handlers.github.types import Comment, Pull
from handlers.publish.check_run import records_of
from handlers.publish.comment import is_summary
from handlers.review.pipeline import state_digest
from handlers.review.runs import head_runs
from handlers.review.session import RepoSession
from handlers.review.subject import PullRequest
from handlers.review.waivers import standing
from handlers.work.jobs import FindPulls, Job, Origin, ReviewPull, RevisitPulls
from handlers.work.ledger import short_digest

_PAGES = 3
_PAGES_SEARCHED_ON_REQUEST = 20
# Pull requests that were last touched this long before the repository's latest are left in peace.
_ACTIVE = timedelta(days=7)
_MOST_REVISITED = 50
_OLDEST_COMMAND_SECONDS = 6 * 3600


async def pulls_at(session: RepoSession, job: FindPulls) -> list[Job]:
    """GitHub's events name no pull request for a fork's commit."""
    # Every run of a branch comes here too, and a pull request with a new run is among the latest updated.
    pages = _PAGES_SEARCHED_ON_REQUEST if job.request else _PAGES
    for head in (job.head_label, None) if job.head_label else (None,):
        async for page in session.api.open_pulls(head=head, pages=pages):
            if numbers := [pull.number for pull in page if pull.head.sha == job.head_sha]:
                return [ReviewPull(**job.origin, number=number, request=job.request) for number in numbers]
    return []


async def wanting_baseline(session: RepoSession, job: RevisitPulls) -> list[Job]:
    jobs: list[Job] = []
    for pull in (await _active_pulls(session, pages=1))[:_MOST_REVISITED]:
        records = await records_of(session, PullRequest.of(pull, session.api.name))
        for _, ledger in records[-1:]:
            if ledger.provisional or (ledger.wants and (not job.sha or job.sha.startswith(ledger.wants))):
                jobs.append(ReviewPull(**job.origin, number=pull.number))
    return jobs


async def missed_work(session: RepoSession, origin: Origin) -> list[Job]:
    """Three conditional calls for each pull request, which cost no rate limit while nothing changes."""
    jobs: list[Job] = []
    for pull in await _active_pulls(session, _PAGES):
        comments = await session.api.comments(pull.number)
        if await _is_behind(session, PullRequest.of(pull, session.api.name), comments):
            jobs.append(ReviewPull(**origin, number=pull.number))
        for comment in filter(_may_be_unanswered, comments):
            jobs += await asyncio.to_thread(command_job, origin, pull.number, comment)
    return jobs


async def _active_pulls(session: RepoSession, pages: int) -> list[Pull]:
    pulls: list[Pull] = []
    async for page in session.api.open_pulls(pages=pages):
        pulls += page
        latest = max((pull.updated_at for pull in pulls), default=None)
        active = [pull for pull in pulls if latest and latest - pull.updated_at <= _ACTIVE]
        if len(active) < len(pulls):
            return active
    return pulls


async def _is_behind(session: RepoSession, subject: PullRequest, comments: list[Comment]) -> bool:
    records = await records_of(session, subject)
    if not records:
        return True
    ledger = records[-1].ledger
    ours = sum(is_summary(session, comment) for comment in comments)
    if ledger.retry or ledger.provisional or (ledger.commented and ours != 1):
        return True
    if ledger.found and ledger.waivers != short_digest(await standing(session, comments)):
        return True
    try:
        runs = await head_runs(session, subject)
    except Refused:
        runs = []
    return ledger.seen != state_digest(subject, runs)


def _may_be_unanswered(comment: Comment) -> bool:
    """Every command that reached us has a reaction. An edited one triggers nothing."""
    recent = time.time() - comment.created_at.timestamp() < _OLDEST_COMMAND_SECONDS
    bare = comment.reactions is not None and not comment.reactions.total_count
    return recent and bare and not comment.is_edited
