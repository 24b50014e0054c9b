"""A comment was written, which may hold a command, or ours was deleted."""

import asyncio
import time
from typing import Any

from gidgethub.routing import Router
from gidgethub.sansio import Event
from msgspec import Struct

from checks.report.context import MARKER
from handlers.events.payload import Payload, on, read
from handlers.events.slash import parse_command
from handlers.github.types import Comment
from handlers.work.jobs import AnswerCommand, Job, Origin, ReviewPull

router = Router()


class _Issue(Struct, frozen=True):
    number: int
    pull_request: dict[str, Any] | None = None


class _CommentPayload(Payload, frozen=True, kw_only=True):
    issue: _Issue
    comment: Comment


@on(router, "issue_comment", "created")
async def comment_created(event: Event, jobs: list[Job]) -> None:
    payload = read(event, _CommentPayload)
    if payload.issue.pull_request is not None:
        jobs += await asyncio.to_thread(command_job, payload.origin, payload.issue.number, payload.comment)


@on(router, "issue_comment", "deleted")
async def comment_deleted(event: Event, jobs: list[Job]) -> None:
    payload = read(event, _CommentPayload)
    if payload.issue.pull_request is not None and payload.comment.body.startswith(MARKER):
        jobs.append(ReviewPull(**payload.origin, number=payload.issue.number))


def command_job(origin: Origin, number: int, comment: Comment) -> list[Job]:
    """The job for the command in a person's comment, if it holds one."""
    user = comment.user
    command = parse_command(comment.body) if user.login and not user.is_bot else None
    if command is None:
        return []
    at = int(comment.created_at.timestamp() or time.time())
    return [AnswerCommand(**origin, number=number, comment=comment.id, user=user.login, at=at, command=command)]
