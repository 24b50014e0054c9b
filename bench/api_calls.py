"""What a review costs in calls to GitHub, counted by the stand-in. Signing in is not counted."""

import asyncio
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from bench.common import Row
from bot.demo.standin import Call, Fault, Pull, Repository, StandIn
from checks.phrases import count
from checks.source.git import CommitTree, Git
from handlers.analysis import Analyzer
from tests.support.bot import Bot, downloads, report_of
from tests.support.projects import HALF_A_RENAME, PROJECT, failed_tests, wheel_needing

_BASE = "cff6f4dd32e630945b7188512c1f2b4f102b05ad"
_MOST_AGAIN, _MOST_FIRST, _AIM_SEEN = 20, 250, 50
# An Action's token may make 1,000 calls an hour.
_MOST_FOR_A_RENAME = 250
_WHEEL_WORKFLOWS, _OTHER_WORKFLOWS = 6, 20
# Enough that the base branch's runs fill more than a page.
_EARLIER_COMMITS = 5


def rows(clone: Path | None) -> Iterator[Row]:
    yield _unchanged()
    work, must = "First review of a CMake change in executorch, with no rename", f"at most {_MOST_FIRST} API calls"
    aim = f"under {_AIM_SEEN} once the repository was seen"
    if clone is None:
        yield Row(work, "needs a clone: `make bench ARGS='--executorch CLONE'`", must, None, aim)
        return
    git = Git(clone)
    tree = CommitTree(git, git.commit(_BASE))
    top = tree.read(["CMakeLists.txt"])["CMakeLists.txt"]
    for tarballs in (True, False):
        with _bot() as (github, bot):
            github.fail(Fault("/tarball/", status=404, times=0 if tarballs else None))
            repository = github.repository("pytorch/executorch", tree)
            libraries = (b"add_library(extra%d STATIC extra.c)\n" % n for n in range(2))
            changes = ({"CMakeLists.txt": top + library, "extra.c": b"int extra;\n"} for library in libraries)
            first, second = (_review_change(bot, repository, change, "success") for change in changes)
        measured = f"{_cost(first)}; {_cost(second)} for the next pull request"
        yield Row(
            work if tarballs else "The same with no tarball", measured, must, len(_to_api(first)) <= _MOST_FIRST, aim
        )
    with _bot() as (github, bot):
        renamed = {"CMakeLists.txt": top.replace(b"add_library(executorch ", b"add_library(renamed ")}
        calls = _review_change(bot, github.repository("pytorch/executorch", tree), renamed, "failure")
    must = f"at most {_MOST_FOR_A_RENAME} API calls"
    yield Row("First review of a rename in executorch", _cost(calls), must, len(_to_api(calls)) <= _MOST_FOR_A_RENAME)


def _unchanged() -> Row:
    with _bot() as (github, bot), tempfile.TemporaryDirectory() as folder:
        repository = github.repository("acme/widgets", PROJECT)
        for number in range(_EARLIER_COMMITS):
            repository.commit({"README.md": str(number)})
            _run_ci(repository, Path(folder), "libold.so")
        pull = repository.open_pull(HALF_A_RENAME, fork="visitor")
        _run_ci(pull, Path(folder), "libold.so", "libnew.so")
        first, second, third = (bot.deliver(pull.event()) for _ in range(3))
        if len(report_of(pull)["wheels"]) != _WHEEL_WORKFLOWS:
            raise RuntimeError("the wheels were not all read, so the count would mean nothing")
    answered = [sum(call.status != HTTPStatus.NOT_MODIFIED for call in calls) for calls in (second, third)]
    return Row(
        f"Reviewing an unchanged pull request again ({_WHEEL_WORKFLOWS + _OTHER_WORKFLOWS} workflows, "
        f"{_WHEEL_WORKFLOWS} with wheels; the first review took {_cost(first)})",
        f"{_cost(second)}; {answered[0]} not 304 after our own writes, {answered[1]} from then on",
        f"no download, at most {_MOST_AGAIN} API calls",
        not downloads(second) and len(second) <= _MOST_AGAIN,
        "all of them 304s",
    )


def _run_ci(owner: Repository | Pull, folder: Path, *faults: str) -> None:
    for minor in range(9, 9 + _WHEEL_WORKFLOWS):
        wheel = wheel_needing(folder, *faults, python=f"cp3{minor}-cp3{minor}")
        owner.run(f"wheels-3.{minor}").upload("dist", wheel).job("build").finish()
    for number in range(_OTHER_WORKFLOWS):
        owner.run(f"ci-{number}").job("test", "success" if number else "failure", failed_tests("test_old")).finish()


def _review_change(bot: Bot, repository: Repository, files: Mapping[str, bytes], expected: str) -> list[Call]:
    pull = repository.open_pull(files)
    calls: list[Call] = bot.deliver(pull.event())
    if pull.check_runs[-1].conclusion != expected:
        raise RuntimeError(f"the review went wrong, so its count would mean nothing:\n{pull.summary}")
    return calls


def _to_api(calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.path.startswith("/repos/")]


def _cost(calls: list[Call]) -> str:
    return f"{len(_to_api(calls))} calls and {count(len(downloads(calls)), 'download')}"


@contextmanager
def _bot() -> Iterator[tuple[StandIn, Bot]]:
    with StandIn() as github, asyncio.Runner() as runner, tempfile.TemporaryDirectory() as data:
        analyzer = Analyzer(Path(data), offline=True)
        try:
            with Bot(github, analyzer, runner) as bot:
                yield github, bot
        finally:
            runner.run(analyzer.close())
