"""Small scenarios on the stand-in for tests of the queue."""

import re
import threading
from contextlib import contextmanager

from bot.demo.standin import Fault
from tests.support.analysis import BASE, RENAMED
from tests.support.wheels import library, wheel


def broken_pull(github, name="acme/widgets", installation=1):
    """A pull request, in a repository of its own, that leaves a rename unfinished."""
    return github.repository(name, BASE, installation=installation).open_pull(RENAMED)


def faulty_build(pull, folder):
    """A run whose wheel needs a library that nothing provides, after a sound one on the base."""
    pull.repository.run().upload("dist", wheel(folder / "base", {"pkg/a.so": library()})).finish()
    faulty = wheel(folder / "head", {"pkg/a.so": library(needs=["libnowhere.so.1"])})
    return pull.run().upload("dist", faulty).finish()


def has_verdict(pull, conclusion="failure"):
    """Whether one comment and the newest check run judge the present head so."""
    conclusions = [check.conclusion for check in pull.check_runs]
    return len(pull.summaries) == 1 and pull.head[:7] in pull.summary and conclusions[-1:] == [conclusion]


def reads_of(pull):
    """The route of the call with which every review starts."""
    return rf"GET /repos/{re.escape(pull.repository.name)}/pulls/{pull.number}$"


@contextmanager
def hanging(github, route, *, times=None, seconds=1.0):
    """In the block, calls to the route hang and then fail."""
    fault = Fault(route, "hang", times=times, seconds=seconds)
    github.fail(fault)
    yield
    fault.times = 0


@contextmanager
def paused(github):
    """The stand-in answers nothing until the block ends."""
    resumed = threading.Event()
    github.before = lambda _: resumed.wait()
    try:
        yield
    finally:
        resumed.set()
