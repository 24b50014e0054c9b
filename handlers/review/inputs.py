"""What every part of one review is given."""

from dataclasses import dataclass

from checks.config import Config
from handlers.review.session import RepoSession
from handlers.review.subject import Subject


@dataclass(frozen=True, kw_only=True)
class ReviewInputs:
    session: RepoSession
    subject: Subject
    merge_base: str
    # The base branch's newest commit.
    tip: str
    config: Config
    deep: bool
    # The checks to analyse afresh.
    fresh: frozenset[str]
