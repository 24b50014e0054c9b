"""The source checks, on the change from the merge base to the head."""

from checks.catalog import SOURCE_CHECKS
from checks.model import Report, Unchecked
from handlers.analysis import AnalysisFailed
from handlers.review.inputs import ReviewInputs
from handlers.review.trees import Blobs


async def review_source(inputs: ReviewInputs) -> Report:
    base, head, trees = inputs.base, inputs.head, inputs.trees
    if (base == head and not inputs.deep) or SOURCE_CHECKS.issubset(inputs.config.disable):
        return Report()
    workspace = inputs.session.workspace
    with workspace.scratch() as folder:
        try:
            return await workspace.check_source(
                base.files,
                head.files,
                inputs.config,
                tip=None if inputs.tip == inputs.merge_base else trees[inputs.tip].files,
                links=(base.links, head.links),
                deep=inputs.deep,
                fetch=Blobs(inputs.session, trees, folder).fetch,
                fresh=bool(inputs.fresh & SOURCE_CHECKS),
            )
        except AnalysisFailed as failure:
            return Report(unchecked=(Unchecked("the source", str(failure), checks=SOURCE_CHECKS),))
