"""Answer a slash command. A reaction is the receipt."""

import contextlib
import re

from checks.catalog import CHECK_OF_RULE, CHECKS
from checks.explain import explain
from checks.model import InputError, code
from checks.report.escape import prose
from checks.spelling import suggestion
from handlers.entry.reviewing import MOST_REQUESTS, REQUEST_SECONDS, is_one_too_many, review_pull, was_served
from handlers.events.slash import PREFIX
from handlers.github.client import retrying_lost
from handlers.github.errors import Refused
from handlers.github.types import Pull
from handlers.publish.check_run import records_of
from handlers.publish.outcome import Published
from handlers.review.session import RepoSession
from handlers.review.subject import PullRequest
from handlers.work.jobs import AnswerCommand, Command, Request

ACCEPTED, FORBIDDEN, NOT_NOW = "+1", "-1", "confused"

_NAMES = ("rerun", "deep", "explain", "help")
_HELP = f"""\
| Command | What it does |
|---|---|
| `{PREFIX} rerun [CHECK...]` | Analyses this commit again. The checks: {", ".join(map(code, CHECKS))} |
| `{PREFIX} deep` | Also runs the slow rules on this commit. The deep-scan label does so for every push |
| `{PREFIX} explain RULE` | Says why a rule matters and how to fix it |
| `{PREFIX} help` | Shows this |

The pull request's author and people with write permission may use them, \
{MOST_REQUESTS} times in {REQUEST_SECONDS // 60} minutes.
"""
# Names the comment that a reply answers, and when that was written. A stored format.
_REPLY_MARK = "<!-- wheeltapper-reply v1 {comment} {at} -->"
_REPLY = re.compile(_REPLY_MARK.format(comment=r"(\d+)", at=r"(\d+)"))


async def answer_command(session: RepoSession, job: AnswerCommand) -> Published | None:
    receipt, request = await _consider(session, job)
    # The comment may be gone, or the conversation locked.
    with contextlib.suppress(Refused):
        await session.api.react(job.comment, receipt)
    return await review_pull(session, job.number, request) if request else None


async def may_command(session: RepoSession, pull: Pull, user: str) -> bool:
    return user.lower() == pull.user.login.lower() or await session.api.may_write(user)


async def _consider(session: RepoSession, job: AnswerCommand) -> tuple[str, Request | None]:
    """The receipt, and the review to make, if any. What needs only a reply gets it here."""
    pull = await session.api.pull(job.number)
    if not await may_command(session, pull, job.user):
        return FORBIDDEN, None
    subject, wish = PullRequest.of(pull, session.api.name), _understand(job)
    if isinstance(wish, Request) and subject.is_open:
        records = await records_of(session, subject)
        return (NOT_NOW, None) if is_one_too_many(wish, records) and not was_served(wish, records) else (ACCEPTED, wish)
    text = wish if isinstance(wish, str) else "This pull request is closed, so it is not reviewed."
    return ACCEPTED if await retrying_lost(lambda: _reply(session, job, text)) else NOT_NOW, None


def _understand(job: AnswerCommand) -> Request | str:
    """The review that is asked for, or else the text of our reply."""
    match job.command:
        case Command("rerun", words):
            # A comment names rules, so a rule stands for its check.
            checks = tuple(CHECK_OF_RULE.get(word, word) for word in words)
            if unknown := next((check for check in checks if check not in CHECKS), None):
                return _with_help(f"unknown check {code(unknown)}; {suggestion(unknown, CHECKS)}")
            return Request(id=f"c{job.comment}", at=job.at, checks=checks)
        case Command("deep", _):
            return Request(id=f"c{job.comment}", at=job.at, deep=True)
        case Command("explain", words):
            try:
                return explain(words[0] if words else None, markdown=True)
            except InputError as error:
                return _with_help(str(error))
        case Command("help", _):
            return _HELP
    return _with_help(f"unknown command {code(job.command.name)}; {suggestion(job.command.name, _NAMES)}")


def _with_help(problem: str) -> str:
    return f"{prose(problem[0].upper() + problem[1:])}\n\n{_HELP}"


async def _reply(session: RepoSession, job: AnswerCommand, text: str) -> bool:
    """Reply once, unless there have been too many replies of late."""
    marks = (_REPLY.match(one.body) for one in await session.api.comments(job.number) if session.identity.wrote(one))
    answered = {int(mark[1]): int(mark[2]) for mark in marks if mark}
    if job.comment in answered:
        return True
    if sum(abs(job.at - at) < REQUEST_SECONDS for at in answered.values()) >= MOST_REQUESTS:
        return False
    await session.api.add_comment(job.number, f"{_REPLY_MARK.format(comment=job.comment, at=job.at)}\n{text}")
    return True
