"""Text from a wheel, a log or a commit stays text in every format."""

import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from checks.model import Link, Place, Report, Unchecked, Verdict, WheelChange, code
from checks.report.context import MARKER, PullContext, Reference
from checks.report.escape import anchor, fenced, prose
from checks.report.json_report import render_json
from checks.report.markdown import render_markdown
from checks.report.sarif import render_sarif
from checks.report.text import render_text
from tests.support.findings import Rendered, finding

FRAGMENTS = [
    *"`*_~|\\[]()<>!#$&:@-+=. \t\n\r",
    *("```", "**", "1. ", "a", "@octocat", "#12", "GH-12", ":tada:", "&#64;x", "x@evil.example", "www.evil.example"),
    *("https://evil.example", "[a](https://evil.example)", "![a](https://evil.example)", "<img src=x>", "</details>"),
    *(MARKER, "\x1b[31m", "\x9b", "\u202e", "\u2028", "\udc80", "\n::error::x", "::stop-commands::x", "##[error]x"),
]
ODD_TEXT = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=6).map("".join)
SITE = "https://github.test/o/r"


def everywhere(text):
    words = f"{text} and {code(text)}{text}"
    fields = {"summary": words, "message": words, "fix": words, "subject": text}
    findings = (
        finding(text, line=3, related=(Place(words, text, 1),), links=(Link(words, f"{SITE}/{text}"),), **fields),
        finding(f"a/long/path/within/the/wheel/{text}", rule="registry-copy", wheel=text, reason=words, **fields),
    )
    change = WheelChange(wheel=text, base_wheel=f"p-{text}", size=1, base_size=2, needed_added=(text,))
    report = Report(
        findings=findings,
        unchecked=(Unchecked(text, words),),
        wheels=(text, "other.whl"),
        changes=(change,),
        deep=(words,),
        awaiting=(Link(text, SITE),),
    )
    context = PullContext(
        head_sha="a" * 40,
        repository_url=SITE,
        merge_base=Reference(name=text, sha="b" * 40, detail=words),
        runs=(Link(text, SITE),),
        notices=(words,),
        deep_label=text,
    )
    return report, context


def structure(page):
    return [tag for tag in page.tags if tag != "code"]


def comment(text):
    report, context = everywhere(text)
    return render_markdown(report, Verdict.FAIL, context)


@given(ODD_TEXT)
@example("`` @octocat ``")
def test_the_rendered_comment_gains_no_markup_link_or_mention(text):
    body = comment(text)
    page = Rendered(body)
    assert structure(page) == structure(Rendered(comment("plain")))
    assert all(link.startswith(SITE) for link in page.links)
    assert not re.search(r"@\w|#\d|GH-\d|:tada:", page.text_outside_code)
    assert body.count(MARKER) == len(page.comments) == 1


@given(ODD_TEXT)
def test_no_format_holds_a_terminal_escape_or_workflow_command(text):
    report, _ = everywhere(text)
    outputs = [
        render_text(report, Verdict.FAIL),
        render_json(report, Verdict.FAIL),
        render_sarif(report),
        comment(text),
    ]
    for line in "".join(outputs).split("\n"):
        assert line.isprintable()
        assert not line.lstrip().startswith("::")
        assert "##[" not in line
    assert json.loads(outputs[1])["findings"][0]["path"] == text


@pytest.mark.parametrize("text", ["a_b_c *d* [e](f) <g> &amp; 1. C++ $x$ \\", "- 1", "1. one", "# two", "x@y.z"])
def test_prose_shows_its_text_unchanged(text):
    assert Rendered(prose(text)).text.strip() == text


def test_a_code_block_cannot_be_closed_from_inside():
    text = "````\n<img src=x>\n```\n"
    page = Rendered(fenced(text, "diff"))
    assert page.tags == ["pre", "code"]
    assert page.text.strip() == text.strip()


def test_only_web_addresses_become_links():
    assert Rendered(anchor("x", "javascript:alert(1)")).links == []
