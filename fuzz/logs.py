"""Any job log gives a bounded set of errors, none of them blank."""

from checks.ci.logs import MAX_ERRORS, is_deterministic, log_errors
from fuzz import run

# The low bytes stand for the pieces that logs are made of, which random bytes would take long to spell.
_PIECES = dict(
    enumerate(
        ["##[error]", "##[group]Run ", "##[endgroup]", "CMake Error at x:", "error: ", "a.c:1:2: ", "FAILED ", "E  "]
    )
)


def test_one(data: bytes) -> None:
    errors = log_errors(data.decode(errors="replace").translate(_PIECES).split("\n"))
    assert len(errors) <= MAX_ERRORS + 1
    for error in errors:
        assert error.strip()
        is_deterministic(error)


if __name__ == "__main__":
    run(test_one)
