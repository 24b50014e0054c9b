"""Any bytes give GPU targets or the word that they are damaged, wherever the blocks of the member happen to end."""

from functools import partial

from checks.wheel.binary import GpuCode
from checks.wheel.read.archive import BLOCK
from checks.wheel.read.formats.fatbin import FatBinaries
from checks.wheel.read.image import Image
from fuzz import run


def _read(data: bytes, start: int) -> GpuCode | None:
    content = bytes(start) + data
    blocks = [content[at : at + BLOCK] for at in range(0, len(content), BLOCK)]
    image, sink = Image(partial(iter, blocks), len(content)), FatBinaries()
    image.stream(start, len(data), sink)
    image.finish_streams()
    return sink.result([(start, len(data))])


def test_one(data: bytes) -> None:
    whole = _read(data, 0)
    assert whole == _read(data, BLOCK - sum(data[-2:]))


if __name__ == "__main__":
    run(test_one)
