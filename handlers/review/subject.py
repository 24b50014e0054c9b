"""What is reviewed, and what the parts of a review share."""

from dataclasses import dataclass, field

from msgspec import Struct

from checks.config import Config
from handlers.github.types import Pull, Repo, Run
from handlers.review.session import RepoSession
from handlers.work.jobs import ReviewMergeGroup


class Subject(Struct, frozen=True, kw_only=True):
    """A pull request or a merge group."""

    # 0 for a merge group.
    number: int
    head_sha: str
    base_branch: str
    # GitHub lets this lag behind the branch.
    base_sha: str
    repository: Repo
    head_repository: Repo = Repo()
    labels: frozenset[str] = frozenset()
    is_open: bool = True
    has_conflicts: bool = False

    @classmethod
    def of_pull(cls, pull: Pull, repository: str) -> "Subject":
        base = pull.base.repo
        address = base.html_url or pull.html_url.rpartition("/pull/")[0]
        return cls(
            number=pull.number,
            head_sha=pull.head.sha,
            base_branch=pull.base.ref,
            base_sha=pull.base.sha,
            repository=Repo(base.id, base.full_name or repository, address),
            head_repository=pull.head.repo,
            labels=frozenset(label.name.lower() for label in pull.labels),
            is_open=pull.state == "open",
            has_conflicts=not pull.mergeable,
        )

    @classmethod
    def of_group(cls, job: ReviewMergeGroup) -> "Subject":
        return cls(
            number=0,
            head_sha=job.head_sha,
            base_branch=job.base_branch,
            base_sha=job.base_sha,
            repository=Repo(full_name=job.repository, html_url=job.repository_url),
        )

    @property
    def state(self) -> tuple[object, ...]:
        """If any of this changes, a review of it is out of date."""
        return self.head_sha, self.base_branch, self.labels, self.is_open

    def url_of(self, run: Run) -> str:
        root = self.repository.html_url
        return run.html_url or (root and f"{root}/actions/runs/{run.id}")


@dataclass
class Remarks:
    """What the parts of a review have to say beside their findings."""

    notices: set[str] = field(default_factory=set)
    # A build of the base branch that is still running could change the verdict.
    provisional: bool = False
    # There is no baseline, and a build of this commit would be one.
    unbuilt_base: str = ""
    # The repository makes wheels, and no build of them has started for this commit.
    no_wheel_yet: bool = False
    # Why something could not be had that may come another time.
    trouble: str = ""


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
    remarks: Remarks = field(default_factory=Remarks)
