"""Which wheels a head is meant to build. A pull request often builds fewer than its base branch does."""

import contextlib
import re

from handlers.github.errors import Refused
from handlers.github.types import Run
from handlers.review.artifacts import Artifacts, RunContent
from handlers.review.baseline import BaseWheels, without_partner
from handlers.review.inputs import ReviewInputs
from handlers.review.runs import Trunk
from handlers.review.subject import BranchCommit
from handlers.review.trees import changed_paths

_PEERS = 3
_MATRIX_FILE = re.compile(
    r"(?:^|/)(?:pyproject\.toml|\.?cibuildwheel\.toml|Jenkinsfile)$"
    r"|^\.(?:circleci|buildkite|github/workflows)/|^\.?(?:gitlab-ci|cirrus|travis|appveyor|azure-pipelines)\.ya?ml$"
)


def touches_matrix(inputs: ReviewInputs, workflow: str = "") -> bool:
    """Given the `workflow` that builds the wheels, a change to another does not count."""
    paths = (path for path in changed_paths(inputs.base, inputs.head) if _MATRIX_FILE.search(path))
    return any(not workflow or path == workflow or not path.startswith(".github/") for path in paths)


async def dropped_wheels(
    inputs: ReviewInputs, trunk: Trunk, artifacts: Artifacts, run: Run, built: RunContent, base: BaseWheels
) -> list[str]:
    """The wheels of the base's build that a green run was meant to build too, and did not."""
    if run.conclusion != "success" or not base.run or base.run.workflow != run.workflow:
        return []

    async def lacking_in(other: Run) -> list[str]:
        """An artifact that the head has too was read as the baseline, so only a further one costs a download."""
        known = {content.artifact.name for content in (*built.read, *base.contents)}
        further = [
            artifact.name
            for artifact in await artifacts.listed(other)
            if artifact.name not in known and artifacts.is_likely(other, artifact)
        ]
        return without_partner(
            [*base.filenames, *RunContent(tuple(await artifacts.named(other, further))).filenames], built.filenames
        )

    with contextlib.suppress(Refused):
        if isinstance(inputs.subject, BranchCommit):
            # A nightly build may have a wider matrix than that of a push.
            return await lacking_in(base.run) if base.run.event == run.event else []
        alike = {artifact.name for artifact in await artifacts.listed(base.run) if artifacts.is_likely(run, artifact)}
        if alike <= {c.artifact.name for c in built.read} and not without_partner(base.filenames, built.filenames):
            return []
        peers = [
            other
            for other in await trunk.earlier_anywhere(run)
            if other.event == run.event and other.conclusion == "success" and other.order < run.order
            if (other.head_repository, other.head_branch) != (run.head_repository, run.head_branch)
        ][:_PEERS]
        if not peers:
            return await lacking_in(base.run) if touches_matrix(inputs, run.workflow) else []
        # A label may have one pull request build more than the others do.
        usual: list[str] | None = None
        for peer in peers:
            usual = _shared(usual, without_partner((await artifacts.search(peer)).filenames, built.filenames))
            if not usual:
                return []
        return _shared(await lacking_in(base.run), usual or [])
    return []


def _shared(filenames: list[str] | None, others: list[str]) -> list[str]:
    return others if filenames is None else [name for name in filenames if not without_partner([name], others)]
