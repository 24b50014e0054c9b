"""How often members are inflated, and what the reading of a wheel says of itself."""

import errno
import shutil
import zipfile
from collections import Counter

from checks.config import Config
from checks.metadata import requires_dist
from checks.wheel.batch import read_wheels
from checks.wheel.check import check_wheels
from checks.wheel.read.archive import Archive
from tests.checks.wheel.support import EXTENSION, elf, macho
from tests.support.tools import require


def test_section_names_before_a_large_string_table_need_no_second_pass(make, monkeypatch):
    require(shutil.which("ld.lld"), "lld")
    source = f'asm("{"x" * 9_000_000}:"); char padding[3000000] = {{1}};'
    wheel = make({EXTENSION: elf(source, flags="-fuse-ld=lld")})
    inflated, blocks = Counter(), Archive.blocks

    def counting(archive, member):
        for block in blocks(archive, member):
            inflated[member.filename] += len(block)
            yield block

    monkeypatch.setattr(Archive, "blocks", counting)
    (binary,) = read_wheels(wheel).wheels[0].binaries
    assert binary.sections[0][0] == ".strtab"
    assert inflated[EXTENSION] < binary.content[0] + 1_000_000


def test_a_failing_disk_is_not_blamed_on_the_wheel(make, monkeypatch):
    def failing(file):
        raise OSError(errno.EIO, "Input/output error")

    wheel = make({})
    monkeypatch.setattr(zipfile, "ZipFile", failing)
    assert [item.reason for item in read_wheels(wheel).unchecked] == ["input/output error"]


def test_a_deep_report_names_what_the_rules_covered(make):
    def covered(wheel, deep):
        return "; ".join(check_wheels(read_wheels(wheel, deep=deep), None, Config(), deep=deep).deep)

    linux = make({EXTENSION: elf()})
    assert not covered(linux, False)
    assert all(words in covered(linux, True) for words in ("registry copies", "x86 code", "RECORD"))
    assert "signature" not in covered(linux, True)
    assert "signature" in covered(make({"pkg/_C.so": macho()}, platform="macosx_11_0_arm64"), True)


def test_requirements_are_unfolded_and_taken_from_the_headers_alone():
    metadata = (
        b"License: a\r\n Requires-Dist: no\r\nrequires-dist: a\r\n\t>=1\r\nRequires-Dist:b\r\n\r\nRequires-Dist: no"
    )
    assert requires_dist(metadata) == ("a >=1", "b")
