"""Uses a second core through forked processes. They inherit the parsed and evaluated trees, which are slow to send."""

import atexit
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from checks.model import Report

Tasks = Sequence[Callable[[], Report]]


def can_fork() -> bool:
    # Elsewhere, or beside another thread, a forked child may hang.
    return sys.platform == "linux" and threading.active_count() == 1 and len(os.sched_getaffinity(0)) > 1


@contextmanager
def in_child(work: Callable[[], bytes]) -> Iterator[Callable[[], bytes]]:
    """What it yields waits for the child's result: empty if anything went wrong. Leaving the block stops the child."""
    if not can_fork():
        yield bytes
        return
    reader, writer = os.pipe()
    with open(reader, "rb") as answer:
        child = 0
        with suppress(OSError), open(writer, "wb") as pipe:
            if not (child := os.fork()):
                try:
                    answer.close()
                    result = work()
                    pipe.writelines((len(result).to_bytes(8), result))
                    pipe.close()
                finally:
                    os._exit(0)

        def wait() -> bytes:
            size = int.from_bytes(answer.read(8))
            return result if len(result := answer.read(size)) == size else b""

        try:
            yield wait
        finally:
            if child:
                with suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
                # Not at once, as its memory takes a while to free.
                atexit.register(_reap, child)


def run_on_two_cores(tasks: Tasks) -> list[Report]:
    """The first task runs in this process, and each other in whichever is free."""
    done = _with_child(tasks)
    # What stopped the child happens again here, where it can be reported.
    return [done[index] if index in done else task() for index, task in enumerate(tasks)]


def _with_child(tasks: Tasks) -> dict[int, Report]:
    queue, filler = os.pipe()
    os.write(filler, bytes(range(1, len(tasks))))
    os.close(filler)
    with open(queue, "rb", buffering=0) as waiting:

        def work() -> dict[int, Report]:
            return {index: tasks[index]() for (index,) in iter(lambda: waiting.read(1), b"")}

        with in_child(lambda: pickle.dumps(work())) as wait:
            done = {0: tasks[0]()} | work()
            if result := wait():
                done |= pickle.loads(result)
    return done


def _reap(child: int) -> None:
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
