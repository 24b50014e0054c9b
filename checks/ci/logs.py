"""The set of errors in a GitHub Actions job log, spelled so that two runs of one fault agree."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

MAX_ERRORS = 2000
MAX_LINE = 1000

_DECORATION = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;?]*[A-Za-z]")
# Most lines have none of these, which spares them the patterns below.
_HINT = re.compile(
    r"(?i)err|fail|fatal|exception|undefined|panick|fault|abort|killed|time|reformat|:\d+:\d+|not ok|found"
)
_BUILD_ERROR = (
    r"\S.*?(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)) ?: (?:fatal )?error\b.+",  # compilers and mypy
    r"\S+:\d+:\d+: [A-Z]+\d+ .+",  # flake8 and ruff
    r".*(?:undefined reference to|undefined symbol:|multiple definition of|error LNK\d+).+",
    r"CMake Error\b.+",
    r"error(?:\[E\d+\]| TS\d+): .+",
    r"[Ww]ould reformat.+",
)
_OTHER_ERROR = (
    r"(?:FAILED|ERROR) \S+(?:::|\.py\b).*",  # pytest
    r"(?:FAIL|ERROR): .+",  # unittest and pip
    r"\[  FAILED  \] [A-Za-z_]\S+.*",  # GoogleTest
    r"\d+ - \S+ \((?:Failed|SEGFAULT|Timeout|Not Run|Subprocess aborted|ILLEGAL)\)",  # CTest
    r"(?:--- FAIL:|FAIL|not ok \d+) .+",  # Go, Jest and TAP
    r"(?:E +)?[\w.]*(?:Error|Exception)(?:: .+|$)",
    r"(?:[\w./+-]+: )?(?:[Ee]rror|[Ff]atal(?: error| Python error)?|FATAL): .+",
    r"thread '.+' panicked at .+",
    r".*(?:Segmentation fault|Aborted|Killed|command not found)\b.*",
)
_BUILD = re.compile("|".join(_BUILD_ERROR))
_ERROR = re.compile("|".join(_BUILD_ERROR + _OTHER_ERROR))
# These say that something failed but not what, so they would match unrelated failures.
_GENERIC = re.compile(
    r"(?i)exit(?:ed)?(?: with)?(?: exit| return)? (?:code|status)|non-?zero (?:exit|return|status)|returned \d+ exit"
    r"|(?:operation|job|run) was cancel+ed|exceeded the maximum execution time|has timed out after"
    r"|subprocess-exited-with-error|metadata-generation-failed|failed (?:building|to build)|could not (?:build|compile)"
    r"|build stopped|aborting due to|dependency resolver does not|no such (?:container|image)|\*\*\* .*error \d"
    r"|^(?:\w*(?:error|exception|fail)\w*:? ?)?(?:(?:the )?(?:tests?|build|command|job|step|process|script)s? )?"
    r"(?:failed|failure)?[.!]?$"
)
# A crash names no cause, so it can make a failure new but never excuse one.
_CRASH = re.compile(r"Segmentation fault|Aborted|Killed")
_VOLATILE = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\d{4}-\d\d-\d\d[T ][\d:.,]+Z?", "TIME"),
        (r"(?:/home/runner/work|/Users/runner/work|/__w|[A-Z]:\\a)[/\\][^/\\\s]+[/\\][^/\\\s]+[/\\]", ""),
        (r"/tmp/(?:tmp|pip-|pytest-of-|build-|cc)[\w.-]+(?:/pytest-\d+)?", "TMP"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-fA-F]{6,}\b|\b[0-9a-f]{12,}\b", "ID"),
        (r"\+0x[0-9a-f]+| *\(\d+(?:\.\d+)? ?(?:ms|s|sec)\)|^\d+ - |^E +", ""),
        (r"\s+", " "),
    )
)
_POSITION = re.compile(r"(?<=[A-Za-z])(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\))(?=[ :]|$)|(?<=\bline) \d+")


def log_errors(lines: Iterable[str]) -> frozenset[str]:
    """The errors of the steps that failed. Empty when the log says only that something failed."""
    passed, failed, step = _Errors(), _Errors(), _Errors()
    step_failed = any_failed = in_script = False
    heading = ""
    for raw in lines:
        line = _DECORATION.sub("", raw[:MAX_LINE]).strip()
        if line.startswith(("##[group]Run ", "Post job cleanup")):
            (failed if step_failed else passed).absorb(step)
            # The step's script is printed first, and may well hold the word "error".
            step, step_failed, in_script = _Errors(), False, line.startswith("##")
        elif line.startswith("##[error]"):
            step_failed = any_failed = True
            in_script = False
            step.add(line.removeprefix("##[error]"))
        elif in_script:
            in_script = not line.startswith("##[endgroup]")
        elif heading and line:
            step.add(f"{heading} {line}")
            heading = ""
        elif _HINT.search(line) and not line.startswith("+") and _ERROR.fullmatch(line):
            # CMake gives the place on one line and the cause on the next.
            if line.startswith("CMake Error") and line.endswith(":"):
                heading = line
            else:
                step.add(line)
    step.add(heading)
    (failed if step_failed else passed).absorb(step)
    return (failed if any_failed else passed).spelled()


def is_deterministic(error: str) -> bool:
    """Whether a compiler, linker or linter said it. They do not fail by chance."""
    return bool(_BUILD.fullmatch(error.replace(":N", ":1:1", 1)))


def names_a_cause(error: str) -> bool:
    return not _CRASH.search(error)


class _Errors:
    """Distinct error lines, in bounded memory."""

    def __init__(self) -> None:
        self._lines: set[str] = set()
        self._overflow = 0

    def add(self, line: str) -> None:
        if _GENERIC.search(line) and not line.startswith("FAILED "):
            return
        for pattern, replacement in _VOLATILE:
            line = pattern.sub(replacement, line)
        self._keep(line.strip())

    def absorb(self, other: "_Errors") -> None:
        for line in sorted(other._lines):
            self._keep(line)
        self._overflow += other._overflow

    def spelled(self) -> frozenset[str]:
        # Lines move, so positions go. But the same complaint at a further position is a further error.
        repeats = Counter(_POSITION.sub(":N", line) for line in self._lines)
        errors = {text if n == 1 else f"{text} ({n})" for text, times in repeats.items() for n in range(1, times + 1)}
        return frozenset(errors | ({f"more errors, digest {self._overflow % 2**64:x}"} if self._overflow else set()))

    def _keep(self, line: str) -> None:
        if len(self._lines) < MAX_ERRORS:
            self._lines.add(line)
        elif line not in self._lines:
            # What does not fit still counts, so a new error cannot hide behind thousands of old ones.
            self._overflow += int.from_bytes(hashlib.sha256(line.encode(errors="replace")).digest()[:8])
