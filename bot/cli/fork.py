"""Shares tasks with a forked process, for a second core. It inherits the evaluated trees, which are slow to send."""

import atexit
import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from checks.model import Report

Tasks = Sequence[Callable[[], Report]]


def run_on_two_cores(tasks: Tasks) -> list[Report]:
    """The first task runs in this process, and each other in whichever is free."""
    # Elsewhere, or beside another thread, a forked child may hang.
    can_fork = sys.platform == "linux" and threading.active_count() == 1 and len(os.sched_getaffinity(0)) > 1
    done = _with_child(tasks) if can_fork else {}
    # What stopped the child happens again here, where it can be reported.
    return [done[index] if index in done else task() for index, task in enumerate(tasks)]


def _with_child(tasks: Tasks) -> dict[int, Report]:
    queue, filler = os.pipe()
    os.write(filler, bytes(range(1, len(tasks))))
    os.close(filler)
    reader, writer = os.pipe()
    with open(queue, "rb", buffering=0) as waiting, open(reader, "rb") as answer:

        def work() -> dict[int, Report]:
            return {index: tasks[index]() for (index,) in iter(lambda: waiting.read(1), b"")}

        with suppress(OSError), open(writer, "wb") as pipe:
            if child := os.fork():
                atexit.register(_reap, child)
            else:
                try:
                    answer.close()
                    pipe.write(pickle.dumps(work()))
                    pipe.close()
                finally:
                    os._exit(0)
        done = {0: tasks[0]()} | work()
        with suppress(EOFError, pickle.UnpicklingError):
            done |= pickle.load(answer)
    return done


def _reap(child: int) -> None:
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
