"""What every benchmark shares: whole-process timing, peak memory, and a row of the table."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

Command = Sequence[str | Path]

SCRIPTS = Path(sys.executable).parent
WHEELTAPPER = SCRIPTS / "wheeltapper"
DOWNLOADS = Path(__file__).parents[1] / ".cache" / "wheels"
_GROWTH = 10


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    must: str
    # None when the row could not be measured, which counts as not met.
    met: bool | None
    aim: str = ""


@contextmanager
def _running(command: Command, stdin: Path | None) -> Iterator[subprocess.Popen[bytes]]:
    with tempfile.TemporaryDirectory() as cache, open(stdin or os.devnull, "rb") as source:
        errors = Path(cache, "stderr")
        with errors.open("wb") as sink:
            environment = {**os.environ, "XDG_CACHE_HOME": cache}
            with subprocess.Popen(
                command, stdin=source, stdout=subprocess.DEVNULL, stderr=sink, env=environment, cwd=cache
            ) as run:
                yield run
        # Only for our command is 1 a verdict. A crash exits 1 too, and would look fast.
        statuses = (0, 1) if command[0] == WHEELTAPPER else (0,)
        complaint = errors.read_text(errors="replace")
        if run.returncode not in statuses or "Traceback" in complaint:
            raise RuntimeError(f"{command[0]} exited {run.returncode}: {complaint[-500:]}")


def _seconds(command: Command, stdin: Path | None) -> float:
    """The wall time of the whole process, with an empty cache."""
    with _running(command, stdin) as run:
        start = time.perf_counter()
        run.wait()
        return time.perf_counter() - start


def in_turns(commands: Sequence[Command], *, runs: int, stdin: Path | None = None) -> list[float]:
    """Each command's median wall time. They take turns, as a shared machine's speed drifts from second to second."""
    rounds = [[_seconds(command, stdin) for command in commands] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def peak_mib(command: Command) -> float:
    """The highest resident memory of the process and its children together, sampled every 2 ms."""
    peak = 0
    with _running(command, None) as run:
        parent = psutil.Process(run.pid)
        while run.poll() is None:
            with suppress(psutil.Error):
                family = (parent, *parent.children(recursive=True))
                peak = max(peak, sum(process.memory_info().rss for process in family))
            time.sleep(0.002)
    return peak / 2**20


def scaling_row(what: str, usual: int, prepare: Callable[[Path, int], Command], memory_growth: float = _GROWTH) -> Row:
    """Time and memory at a usual size and at ten times that. `prepare` makes the input in a folder of its own."""
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        commands = prepare(Path(small), usual), prepare(Path(large), usual * _GROWTH)
        times = in_turns(commands, runs=5)
        peaks = list(map(peak_mib, commands))
    return Row(
        f"{usual:,} and {usual * _GROWTH:,} {what}",
        f"{times[0]:.2f} s and {times[1]:.2f} s; {peaks[0]:.0f} MiB and {peaks[1]:.0f} MiB",
        f"at most {_GROWTH} times the time and {memory_growth:g} times the memory",
        times[1] <= _GROWTH * times[0] and peaks[1] <= memory_growth * peaks[0],
    )
