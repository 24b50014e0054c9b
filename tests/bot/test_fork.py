"""Work that is shared with a forked process gives the same reports, whatever becomes of it."""

import os
import subprocess
import sys

import pytest

from tests.checks.wheel.support import EXTENSION, elf
from tests.support.repos import Repo
from tests.support.wheels import wheel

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


def python(*arguments):
    return subprocess.run([sys.executable, "-c", *arguments], capture_output=True, text=True, timeout=60)


def run(statement):
    return python(PROGRAM.format(statement))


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


def test_a_child_whose_result_is_not_needed_is_stopped():
    done = python("import signal, bot.cli.fork\nwith bot.cli.fork.in_child(signal.pause): print('left')")
    assert (done.returncode, done.stdout, done.stderr) == (0, "left\n", "")


LIBRARY = "project(p C)\nadd_library({} a.c)\ninstall(TARGETS core)\n"
# Each value holds the one before, which is more than pickle can nest.
CHAIN = "set(v x)\n" + "set(v ${v}x)\n" * 1000 + "find_package(${v})\n"


@pytest.mark.parametrize(
    "base",
    [{"CMakeLists.txt": LIBRARY.format("core")}, {"CMakeLists.txt": LIBRARY.format("core") + CHAIN}, {"README": ""}],
    ids=["usual", "too deep to send", "no CMake file"],
)
def test_the_command_prints_the_same_on_one_core(tmp_path, base):
    repo = Repo(tmp_path)
    repo.commit({**base, "a.c": ""})
    repo.commit({"CMakeLists.txt": LIBRARY.format("engine")})
    assert_same_failure_on_one_core("cmake", "--repo", tmp_path, "--base", "main^", "--head", "main", "--format=json")


def test_a_wheel_with_much_python_code_gets_the_same_report_on_one_core(tmp_path):
    members = {"pkg/__init__.py": "import pkg.gone\n", "pkg/table.py": "x = 1\n" * 400_000, EXTENSION: elf()}
    assert_same_failure_on_one_core("wheel", wheel(tmp_path, members), "--offline", "--format=json")


def assert_same_failure_on_one_core(*arguments):
    program = "import os, sys, bot.cli; {}; sys.exit(bot.cli.main())"
    one = python(program.format("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"), *arguments)
    two = python(program.format("pass"), *arguments)
    assert (two.returncode, two.stdout, two.stderr) == (1, one.stdout, "")
