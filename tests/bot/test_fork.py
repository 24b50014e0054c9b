"""Tasks that are shared with a forked process give the same reports, whatever becomes of it."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two cores"
)

# A fresh interpreter, as one with other threads does not fork. The first task waits until the second has begun.
PROGRAM = """
import os, signal
from bot.cli.fork import run_on_two_cores
from checks.model import Report

parent, (reader, writer) = os.getpid(), os.pipe()

def report(name):
    return Report(deep=(name + (" here" if os.getpid() == parent else " there"),))

def first():
    os.read(reader, 1)
    return report("first")

def second():
    os.write(writer, b"x")
    {}
    return report("second")

print(*(each.deep[0] for each in run_on_two_cores([first, second])), sep=", ")
"""


def run(statement):
    return subprocess.run([sys.executable, "-c", PROGRAM.format(statement)], capture_output=True, text=True, timeout=60)


def test_reports_come_back_in_order():
    done = run("pass")
    assert (done.stdout, done.stderr) == ("first here, second there\n", "")


def test_the_task_of_a_killed_child_is_run_again():
    done = run("os.getpid() == parent or os.kill(os.getpid(), signal.SIGKILL)")
    assert (done.stdout, done.stderr) == ("first here, second here\n", "")


def test_an_error_in_the_child_is_raised_once():
    done = run("raise ValueError('no such thing')")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.count("ValueError: no such thing") == 1
