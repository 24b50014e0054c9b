"""Any code signature gets a verdict, for a bounded amount of hashing."""

from checks.wheel.binary import Signature
from checks.wheel.read.formats.signature import LARGEST_PAGE, verify
from fuzz import run


def _zeros(_offset: int, length: int) -> bytes:
    assert 0 < length <= LARGEST_PAGE
    return bytes(length)


def test_one(data: bytes) -> None:
    verdicts = [verify(data, 1 << 20, _zeros, every_page=every_page) for every_page in (False, True)]
    assert Signature.MISSING not in verdicts
    assert verdicts[0] is Signature.VALID or verdicts[0] is verdicts[1]


if __name__ == "__main__":
    run(test_one)
