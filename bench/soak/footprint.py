"""What one server on SQLite needs: memory while it reviews a wheel, and time to take up its work after kill -9."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from bench.soak.memory import sampling_mib
from bot.demo.standin import StandIn
from tests.support.analysis import BASE
from tests.support.scenarios import broken_pull, has_verdict, paused
from tests.support.server import Server

_RESTARTS = 5
_REVIEW_SECONDS = 900


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.soak.footprint", description=__doc__)
    parser.add_argument("wheel", type=Path, help="is uploaded by both the base branch and the pull request")
    wheel = parser.parse_args().wheel
    if not wheel.is_file():
        parser.error(f"{wheel} is not a file")
    with StandIn() as github, tempfile.TemporaryDirectory() as folder, Server(github, folder) as server:
        _review(github, server, wheel)
        seconds = [_resume(github, server, f"acme/killed{number}") for number in range(_RESTARTS)]
    print(f"from restart to verdict: median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s")


def _review(github: StandIn, server: Server, wheel: Path) -> None:
    repository = github.repository("acme/large", BASE)
    pull = repository.open_pull({"a.c": "changed"})
    # One is zipped and one is not, so that the cache does not spare the server either of them.
    repository.run().upload_unzipped("wheel-base", wheel.read_bytes()).finish()
    run = pull.run().upload("wheel-head", wheel).finish()
    with sampling_mib([server], every_seconds=0.02) as samples:
        server.wait(lambda: len(samples) > 1)
        started = time.monotonic()
        server.deliver(run.event())
        server.settle(_REVIEW_SECONDS)
        seconds = time.monotonic() - started
    print(f"review: {pull.check_runs[-1].conclusion} in {seconds:.1f} s, {len(github.called('/storage/'))} downloads")
    print(f"memory, with children: {samples[1]:.0f} MiB idle, {max(samples):.0f} MiB at most")


def _resume(github: StandIn, server: Server, repository: str) -> float:
    pull = broken_pull(github, repository)
    server.settle()
    calls = len(github.calls)
    with paused(github):
        server.deliver(pull.event())
        server.wait(lambda: len(github.calls) > calls)
        server.kill()
    started = time.monotonic()
    server.start().wait(lambda: has_verdict(pull))
    return time.monotonic() - started


if __name__ == "__main__":
    main()
