"""An evaluation that another process began gives the same graph as one that ran here throughout."""

from contextlib import nullcontext

import pytest
from hypothesis import given

from checks.cmake.check import check_source
from checks.config import Config
from checks.source.cmake.evaluation.projects import begin_in_child, evaluate
from tests.checks.cmake.support import TOP, Tree, changed, check, graph_of, rows
from tests.checks.cmake.test_properties import programs, seeded

BASE = {
    "CMakeLists.txt": f"{TOP}add_library(core a.c)\nadd_executable(app b.c)\ntarget_link_libraries(app core)\n",
    "demo/CMakeLists.txt": "project(demo2 C)\nadd_library(tool c.c)\ninstall(TARGETS tool)\n",
}


def continued(files):
    """Each side parses for itself, as after a fork."""
    tree = Tree(files)
    with begin_in_child(tree.files, tree.contents, {}, nullcontext) as begun:
        return evaluate(tree.files, tree.contents, {}, {}, begun)


def outline(graph):
    def place(command):
        return command.path, command.start

    return graph.problems, [
        (
            call.project.root,
            call.project.role,
            call.command.script is graph.scripts[call.path],
            [place(step) for step in (*call.context.trail, call.command)],
            [(place(branch.block), branch.clause) for branch in call.context.branches],
            [(word.text, place(word.command), word.index, word.certain, word.optional) for word in call.words],
        )
        for call in graph.calls
    ]


def test_a_value_that_a_loose_file_sets_again_from_the_same_line_stays_certain():
    files = {
        "CMakeLists.txt": f"{TOP}include(names.cmake)",
        "names.cmake": "set(name core)",
        "loose/CMakeLists.txt": "if(AGAIN)\ninclude(../names.cmake)\nendif()\nadd_library(${name} a.c)",
    }
    (target,) = continued(files).targets["core"]
    assert target.definitions[0].name.certain


def test_a_function_that_the_first_project_called_is_not_evaluated_again():
    graph = continued({"CMakeLists.txt": f"{TOP}function(f)\nadd_library(core a.c)\nendfunction()\nf()"})
    assert len(graph.projects) == len(graph.calls_by_name["add_library"]) == 1


@seeded
@given(programs, programs, programs)
def test_any_commands(top, module, loose):
    files = {
        "CMakeLists.txt": f"include(module.cmake)\n{top}",
        "module.cmake": module,
        "loose/CMakeLists.txt": f"if(AGAIN)\ninclude(../module.cmake)\nendif()\n{loose}",
    }
    assert outline(continued(files)) == outline(graph_of(files))


@pytest.mark.parametrize("in_child", [nullcontext, lambda work: nullcontext(bytes)], ids=["answered", "failed"])
def test_the_report_is_the_same(in_child):
    changes = {"CMakeLists.txt": BASE["CMakeLists.txt"].replace("library(core", "library(engine")}
    report = check_source(Tree(BASE), Tree(changed(BASE, changes)), Config(), in_child=in_child)
    assert report == check(BASE, changes)
    assert rows(report) == [("stale-target", "error", "CMakeLists.txt:5")]


def test_the_child_is_not_waited_for_if_the_first_project_is_unchanged():
    changes = {"demo/CMakeLists.txt": BASE["demo/CMakeLists.txt"].replace("library(tool", "library(aid")}
    report = check_source(
        Tree(BASE), Tree(changed(BASE, changes)), Config(), in_child=lambda _: nullcontext(pytest.fail)
    )
    assert rows(report) == [("stale-target", "error", "demo/CMakeLists.txt:3")]
