"""Answer a slash command. A reaction is the receipt."""

import contextlib
import re
from collections.abc import Awaitable, Callable

from checks.catalog import CHECK_OF_RULE, CHECKS
from checks.explain import explain
from checks.model import InputError, code
from checks.report.escape import prose
from checks.spelling import suggestion
from handlers.entry.reviewing import (
    MOST_REQUESTS,
    REQUEST_SECONDS,
    is_one_too_many,
    review_as_asked,
    review_pull,
    was_served,
)
from handlers.entry.waiving import NotWaived, is_recorded, read_waiver, record_waiver
from handlers.github.client import retrying_lost
from handlers.github.errors import Refused
from handlers.github.types import Comment, Pull
from handlers.publish.check_run import records_of
from handlers.publish.outcome import Published
from handlers.review.pipeline import Outcome
from handlers.review.session import RepoSession
from handlers.review.subject import PullRequest
from handlers.work.jobs import AnswerCommand, Command, Request
from handlers.work.slash import PREFIX, waived_rule

ACCEPTED, FORBIDDEN, NOT_SERVED = "+1", "-1", "confused"

_MOST_WAIVERS_ANSWERED = 20
_CLOSED = "This pull request is closed, so it is not reviewed."
_NAMES = ("rerun", "deep", "waive", "explain", "help")
_HELP = f"""\
| Command | What it does |
|---|---|
| `{PREFIX} rerun [CHECK...]` | Analyses this commit again. The checks: {", ".join(map(code, CHECKS))} |
| `{PREFIX} deep` | Also runs the slow rules on this commit. The deep-scan label does so for every push |
| `{PREFIX} waive RULE REASON` | Ignores that rule's present findings. Needs write permission |
| `{PREFIX} explain RULE` | Says why a rule matters and how to fix it |
| `{PREFIX} help` | Shows this |

The pull request's author and people with write permission may use them, \
{MOST_REQUESTS} times in {REQUEST_SECONDS // 60} minutes.
"""
# Names the comment that a reply answers, and when that was written. A stored format.
_REPLY_MARK = "<!-- wheeltapper-reply v1 {comment} {at} -->"
_REPLY = re.compile(_REPLY_MARK.format(comment=r"(\d+)", at=r"(\d+)"))


async def answer_command(session: RepoSession, job: AnswerCommand) -> Published | None:
    if job.command.name == "waive":
        return await review_pull(session, job.number) if await _waive(session, job) else None
    receipt, request = await _consider(session, job)
    await _react(session, job.comment, receipt)
    return await review_pull(session, job.number, request) if request else None


async def answer_waivers(session: RepoSession, subject: PullRequest, outcome: Outcome) -> bool:
    """For a review that no event starts. Returns whether any waiver was recorded."""

    async def present() -> Outcome:
        return outcome

    comments, recorded = await session.api.comments(subject.number), False
    answered = _answered(session, comments)
    asking = [one for one in comments if not (one.user.is_bot or one.is_edited) and waived_rule(one.body)]
    for command in asking[-_MOST_WAIVERS_ANSWERED:]:
        if command.id not in answered and not await is_recorded(session, comments, command):
            recorded |= await _answer_waiver(session, await session.api.pull(subject.number), command, present)
    return recorded


async def may_command(session: RepoSession, pull: Pull, user: str) -> bool:
    return user.lower() == pull.user.login.lower() or await session.api.may_write(user)


async def _consider(session: RepoSession, job: AnswerCommand) -> tuple[str, Request | None]:
    """The receipt, and the review to make, if any. What needs only a reply gets it here."""
    pull = await session.api.pull(job.number)
    if not await may_command(session, pull, job.user):
        return FORBIDDEN, None
    subject, receipt = PullRequest.of(pull, session.api.name), ACCEPTED
    try:
        wish = _understand(job)
    except InputError as error:
        wish, receipt = _with_help(error), NOT_SERVED
    if isinstance(wish, Request) and subject.is_open:
        records = await records_of(session, subject)
        return (
            (NOT_SERVED, None) if is_one_too_many(wish, records) and not was_served(wish, records) else (ACCEPTED, wish)
        )
    if isinstance(wish, Request):
        wish, receipt = _CLOSED, NOT_SERVED
    return receipt if await _reply(session, job.number, job.comment, job.at, wish) else NOT_SERVED, None


async def _waive(session: RepoSession, job: AnswerCommand) -> bool:
    """Returns whether the pull request is to be reviewed."""
    pull, comments = await session.api.pull(job.number), await session.api.comments(job.number)
    subject = PullRequest.of(pull, session.api.name)
    command = next((comment for comment in comments if comment.id == job.comment), None)
    # It may have been deleted since, or edited to name another rule.
    if command is None or waived_rule(command.body) != "".join(job.command.arguments[:1]).removesuffix(":"):
        return False
    if await is_recorded(session, comments, command):
        await _react(session, command.id, ACCEPTED)
        return True
    reviewed = False

    async def present() -> Outcome:
        nonlocal reviewed
        reviewed = True
        return await review_as_asked(session, subject, await records_of(session, subject))

    if command.id not in _answered(session, comments):
        await _answer_waiver(session, pull, command, present)
    return reviewed


async def _answer_waiver(
    session: RepoSession, pull: Pull, command: Comment, present: Callable[[], Awaitable[Outcome]]
) -> bool:
    """Returns whether it was recorded."""
    user, receipt, text = command.user.login, ACCEPTED, ""
    try:
        if not await session.api.may_write(user):
            receipt = FORBIDDEN
            text = "Only people with write permission may waive a finding." if user == pull.user.login else ""
        elif pull.state != "open":
            receipt, text = NOT_SERVED, _CLOSED
        else:
            read_waiver(command)
            await record_waiver(session, PullRequest.of(pull, session.api.name), await present(), command)
    except InputError as error:
        receipt, text = NOT_SERVED, _with_help(error)
    except NotWaived as error:
        receipt, text = NOT_SERVED, prose(f"Nothing was waived: {error}.")
    await _react(session, command.id, receipt)
    if text:
        await _reply(session, pull.number, command.id, int(command.created_at.timestamp()), text)
    return receipt == ACCEPTED


def _understand(job: AnswerCommand) -> Request | str:
    """The review that is asked for, or else the text of our reply. Raises InputError for a mistake."""
    match job.command:
        case Command("rerun", words):
            # A comment names rules, so a rule stands for its check.
            checks = tuple(CHECK_OF_RULE.get(word, word) for word in words)
            if unknown := next((check for check in checks if check not in CHECKS), None):
                raise InputError(f"unknown check {code(unknown)}; {suggestion(unknown, CHECKS)}")
            return Request(id=f"c{job.comment}", at=job.at, checks=checks)
        case Command("deep", _):
            return Request(id=f"c{job.comment}", at=job.at, deep=True)
        case Command("explain", words):
            return explain(words[0] if words else None, markdown=True)
        case Command("help", _):
            return _HELP
    raise InputError(f"unknown command {code(job.command.name)}; {suggestion(job.command.name, _NAMES)}")


def _with_help(error: InputError) -> str:
    problem = str(error)
    return f"{prose(problem[0].upper() + problem[1:])}\n\n{_HELP}"


async def _react(session: RepoSession, comment: int, receipt: str) -> None:
    # The comment may be gone, or the conversation locked.
    with contextlib.suppress(Refused):
        await session.api.react(comment, receipt)


def _answered(session: RepoSession, comments: list[Comment]) -> dict[int, int]:
    """The comments that have our reply, and when each was written."""
    marks = (_REPLY.match(one.body) for one in comments if session.identity.may_have_written(one))
    return {int(mark[1]): int(mark[2]) for mark in marks if mark}


async def _reply(session: RepoSession, number: int, comment: int, at: int, text: str) -> bool:
    """Reply once, unless there have been too many replies of late."""

    async def look_and_write() -> bool:
        answered = _answered(session, await session.api.comments(number))
        if comment in answered:
            return True
        if sum(abs(at - other) < REQUEST_SECONDS for other in answered.values()) >= MOST_REQUESTS:
            return False
        await session.api.add_comment(number, f"{_REPLY_MARK.format(comment=comment, at=at)}\n{text}")
        return True

    return await retrying_lost(look_and_write)
