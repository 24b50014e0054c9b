import pytest

from checks.catalog import CHECK_OF_RULE
from checks.explain import explain, explanations, rules_page
from checks.model import InputError
from tests.support.cli import ROOT


def test_every_rule_has_an_explanation_and_nothing_else_does():
    files = {path.stem.replace("_", "-") for path in (ROOT / "checks/rules").rglob("*.toml")}
    assert files == set(explanations()) == set(CHECK_OF_RULE)


def test_the_rules_page_is_current():
    assert (ROOT / "docs/rules.md").read_text() == rules_page(), "run `make docs`"


def test_a_check_explains_all_its_rules():
    text = explain(" RPATH ")
    assert "build-path (rpath" in text
    assert "escaping-path (rpath" in text
    assert "registry-copy" not in text


def test_an_unknown_rule_suggests_the_nearest():
    with pytest.raises(InputError, match="did you mean `registry-copy`"):
        explain("registry-cpy")
