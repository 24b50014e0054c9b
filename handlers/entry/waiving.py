"""Record a waiver, for no more than the findings that its author can have seen."""

from checks.catalog import CHECK_OF_RULE, CHECKS
from checks.model import InputError, code
from checks.phrases import count
from checks.report.escape import prose
from checks.spelling import suggestion
from handlers.github.client import retrying_lost
from handlers.github.types import Comment
from handlers.publish.check_run import records_of
from handlers.publish.comment import summaries
from handlers.review.pipeline import Outcome
from handlers.review.session import RepoSession
from handlers.review.subject import PullRequest
from handlers.review.waivers import coverage, standing
from handlers.work.slash import PREFIX, waived_rule, waiver_reason
from handlers.work.waiver import Waiver


class NotWaived(Exception):
    """The command is well formed, and cannot be served. The message says why."""


def read_waiver(command: Comment) -> tuple[str, str]:
    """The rule and the reason. Raises InputError if either is wrong or missing."""
    rule, reason = waived_rule(command.body), waiver_reason(command.body)
    if rule in CHECKS and rule not in CHECK_OF_RULE:
        raise InputError(f"{code(rule)} is a check; name one of its rules: {', '.join(map(code, CHECKS[rule]))}")
    if rule and rule not in CHECK_OF_RULE:
        raise InputError(f"unknown rule {code(rule)}; {suggestion(rule, CHECK_OF_RULE)}")
    if not reason:
        example = f"{PREFIX} waive {rule or 'RULE'} REASON"
        raise InputError(f"a waiver needs {'a reason' if rule else 'a rule and a reason'}, as in {code(example)}")
    return rule, reason


async def is_recorded(session: RepoSession, comments: list[Comment], command: Comment) -> bool:
    return any(waiver.comment == command.id for waiver in await standing(session, comments))


async def record_waiver(session: RepoSession, subject: PullRequest, outcome: Outcome, command: Comment) -> None:
    """`outcome` is the present review, and the command's author has write permission."""
    rule, reason = read_waiver(command)
    findings = [finding for finding in outcome.waivable if finding.rule == rule]
    if not findings:
        raise NotWaived(f"this pull request has no finding of {code(rule)}, and a waiver covers no later one")
    if not await _was_reported(session, subject, outcome, command):
        raise NotWaived("the findings have changed since that comment. Read the new report, and give the waiver again")
    waiver = Waiver(comment=command.id, user=command.user.login, rule=rule, reason=reason, covers=coverage(findings))
    text = (
        f"{code(waiver.user)} waived {count(len(waiver.covers.split()), 'finding')} of {code(rule)} at "
        f"{code(subject.head_sha[:7])}. Later findings are not covered. Delete the command to withdraw the waiver."
    )

    async def post() -> None:
        if not await is_recorded(session, await session.api.comments(subject.number), command):
            posted = await session.api.add_comment(subject.number, f"{waiver.encode()}\n{prose(text)}")
            session.identity.logins.add(posted.user.login)

    await retrying_lost(post)


async def _was_reported(session: RepoSession, subject: PullRequest, outcome: Outcome, command: Comment) -> bool:
    """Whether the findings are those of the time when the command was written. It may reach us hours later."""
    records, written = await records_of(session, subject), command.created_at
    summary = next(iter(summaries(session, await session.api.comments(subject.number))), None)
    unchanged = summary is not None and summary.updated_at <= written
    if records:
        earlier = [ledger for check, ledger in records if unchanged or check.completed_at <= written]
        # A check run of an earlier release has no digest of its findings.
        return any(one.found == outcome.found if one.found else one.seen == outcome.seen for one in earlier)
    if summary:
        return unchanged and subject.head_sha[:7] in summary.body
    return (await session.api.pull(subject.number)).updated_at <= written
