"""A comment was written, which may hold a command, or one that a review rests on was deleted or edited."""

import asyncio
import time
from typing import Any

from gidgethub.routing import Router
from gidgethub.sansio import Event
from msgspec import Struct, field

from checks.report.context import MARKER
from handlers.events.payload import Payload, on, read
from handlers.github.types import Comment
from handlers.work.jobs import AnswerCommand, Job, Origin, ReviewPull
from handlers.work.slash import parse_command, waived_rule
from handlers.work.waiver import WAIVER_MARK

router = Router()


class _Issue(Struct, frozen=True):
    number: int
    pull_request: dict[str, Any] | None = None


class _Before(Struct, frozen=True):
    text: str = field(default="", name="from")


class _Changes(Struct, frozen=True):
    body: _Before = _Before()


class _CommentPayload(Payload, frozen=True, kw_only=True):
    issue: _Issue
    comment: Comment
    changes: _Changes = _Changes()


@on(router, "issue_comment", "created")
async def comment_created(event: Event, jobs: list[Job]) -> None:
    payload = read(event, _CommentPayload)
    if payload.issue.pull_request is not None:
        jobs += await asyncio.to_thread(command_job, payload.origin, payload.issue.number, payload.comment)


@on(router, "issue_comment", "deleted", "edited")
async def comment_withdrawn(event: Event, jobs: list[Job]) -> None:
    payload = read(event, _CommentPayload)
    deleted = payload.action == "deleted"
    text = payload.comment.body if deleted else payload.changes.body.text
    was_ours = deleted and text.startswith((MARKER, WAIVER_MARK))
    rule = await asyncio.to_thread(waived_rule, text)
    if payload.issue.pull_request is not None and (was_ours or rule):
        jobs.append(ReviewPull(**payload.origin, number=payload.issue.number))


def command_job(origin: Origin, number: int, comment: Comment) -> list[Job]:
    """The job for the command in a person's comment, if it holds one."""
    user = comment.user
    command = parse_command(comment.body) if user.login and not user.is_bot else None
    if command is None:
        return []
    at = int(comment.created_at.timestamp() or time.time())
    return [AnswerCommand(**origin, number=number, comment=comment.id, user=user.login, at=at, command=command)]
