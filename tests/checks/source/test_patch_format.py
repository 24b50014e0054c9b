"""Edits may add and remove lines, and `git apply` takes the diff."""

from hypothesis import given, settings
from hypothesis import strategies as st

from checks.model import Edit
from checks.source.patch import patch
from tests.support.repos import Repo
from tests.support.source_rules import Tree

texts = st.text("ab\n\n", max_size=4)


def test_git_applies_any_edits(tmp_path):
    repo = Repo(tmp_path)

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(st.lists(st.tuples(st.sampled_from(["c", "c\n", "\nd\ne\nf\ng\nh\ni\nj\nk\n"]), texts, texts), min_size=1))
    def applies(pieces):
        before = after = ""
        edits = []
        for kept, old, new in pieces:
            edits.append(Edit("f", len(before + kept), old, new))
            before, after = before + kept + old, after + kept + new
        repo.write({"f": before})
        if before != after:
            repo.git("apply", "--whitespace=nowarn", stdin=patch(Tree({"f": before}), edits))
        assert (tmp_path / "f").read_text() == after

    applies()
