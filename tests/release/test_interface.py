"""A program written against release 42a0c60 keeps working. `interface.json` was printed by that release."""

import importlib
import json
from pathlib import Path

import pytest

from checks.cmake.check import check_source
from checks.cmake.git import open_revisions
from checks.config_file import find_config
from checks.packages.index import open_index
from checks.report.json_report import render_json
from checks.tree import blob_id
from checks.triage import apply_config, decide
from checks.wheel.batch import join_batches, read_wheels
from checks.wheel.check import check_wheels
from tests.release.interface import describe
from tests.support.projects import HALF_A_RENAME, PROJECT, wheel_needing
from tests.support.repos import Repo

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())


@pytest.mark.parametrize("path", RELEASED)
def test_a_released_name_takes_the_same_calls(path):
    module, name = path.split(":")
    then, now = RELEASED[path], describe(getattr(importlib.import_module(module), name))
    assert set(then["members"]) <= set(now["members"])
    positional = [one for one in then["parameters"] if not one.startswith("*")]
    assert now["parameters"][: len(positional)] == positional
    assert set(then["parameters"]) <= set(now["parameters"])
    assert all(one.endswith("=") for one in now["parameters"] if one not in then["parameters"])


def test_a_program_that_checks_wheels(tmp_path):
    config = find_config({".github/wheeltapper.toml": b"[dependency]\nallow = ['libtrusted.so']"})
    head = join_batches([read_wheels(wheel_needing(tmp_path, "libold.so", "libnew.so", "libtrusted.so"))])
    base = read_wheels(wheel_needing(tmp_path, "libold.so"))
    index = open_index(offline=True, find_links=[str(tmp_path)], budget=0)
    report = apply_config(check_wheels(head, base, config, index=index), config)
    printed = json.loads(render_json(report, decide(report)))
    assert printed["verdict"] == "fail"
    assert [(one["subject"], one["status"]) for one in printed["findings"]] == [
        ("libnew.so", "new"),
        ("libold.so", "broken-trunk"),
    ]


def test_a_program_that_checks_source(tmp_path):
    repo = Repo(tmp_path)
    base, head = repo.commit(PROJECT), repo.commit(HALF_A_RENAME)
    with open_revisions(tmp_path, base, head) as revisions:
        report = check_source(revisions.base, revisions.head, find_config({}), tip=revisions.tip)
    assert [(one.rule, one.path, one.line) for one in report.findings] == [("stale-target", "app/CMakeLists.txt", 2)]
    assert b"+target_link_libraries(app PRIVATE motor)" in report.patch


def test_a_program_with_a_source_tree_of_its_own():
    class Tree:
        def __init__(self, texts):
            self.texts = texts
            self.files = {path: blob_id(text.encode()) for path, text in texts.items()}

        def read(self, paths):
            return {path: self.texts[path].encode() for path in paths}

    report = check_source(Tree(PROJECT), Tree(PROJECT | HALF_A_RENAME), find_config({}))
    assert [one.rule for one in report.findings] == ["stale-target"]
