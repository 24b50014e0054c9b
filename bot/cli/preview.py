"""`wheeltapper pr`: one review with the user's own token."""

import os
from collections.abc import Sequence
from pathlib import Path

from checks.config import Config
from handlers.analysis import Limits
from handlers.entry.single import Outcome, open_analyzer, review_with_token
from handlers.github.addresses import GITHUB_API
from handlers.review.given_wheels import given_files


async def preview(
    repository: str,
    number: int,
    post: bool,
    deep: bool,
    config: Config | None,
    *,
    wheels: Sequence[Path] = (),
    base_wheels: Sequence[Path] = (),
) -> Outcome:
    given = given_files(wheels, base_wheels)
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    api_url = os.environ.get("GITHUB_API_URL") or GITHUB_API
    async with open_analyzer(os.environ, Limits()) as analyzer:
        return await review_with_token(
            repository,
            number,
            token=token,
            api_url=api_url,
            post=post,
            deep=deep,
            config=config,
            analyzer=analyzer,
            wheels=given,
        )
