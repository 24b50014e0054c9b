"""Any export trie gives names or a reason, and never loops."""

from contextlib import suppress

from checks.wheel.limits import Unreadable
from checks.wheel.read.formats.export_trie import exports
from fuzz import run


def test_one(data: bytes) -> None:
    with suppress(Unreadable):
        assert sum(1 for _ in exports(data)) <= len(data)


if __name__ == "__main__":
    run(test_one)
