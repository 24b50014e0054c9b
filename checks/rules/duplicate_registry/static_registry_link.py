"""`static-registry-link`: two shared libraries each link the static library that holds a registry."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from posixpath import basename
from typing import NamedTuple

from checks.model import Finding, Place, Report, Severity, code
from checks.source.change import Change
from checks.source.cmake.assumptions import compatible
from checks.source.cmake.graph import Graph, Kind, Target
from checks.source.knowledge import StaticRegistry, knowledge
from checks.source.links import (
    ARCHIVES,
    LOADABLE,
    Route,
    all_links,
    definitions,
    is_extension,
    is_external,
    routes,
    source_paths,
)
from checks.source.revision import Revision, Sides, judge_graphs

_MAX_READS = 6
_MAX_DEEP_READS = 200
_REGISTRY_FILE = re.compile(r"registry[^/]*\.(?:c|cc|cpp|cxx|mm)$", re.IGNORECASE)
_TARGET_FILE = re.compile(r"\$<TARGET_(?:LINKER_)?FILE:([^$<>]+)>")
_NATIVE_FILE = re.compile(r"\.(?:c|cc|cpp|cxx|cu|mm)$")


class Copy(NamedTuple):
    """A shared library that has a static one linked into it."""

    carrier: Target
    route: Route
    # The shared libraries that come earlier on the link line.
    ahead: tuple[Route, ...]


class Linkage(NamedTuple):
    # By the name of the static library.
    copies: dict[str, list[Copy]]
    # The names on each shared library's link line.
    linked: dict[Target, set[str]]
    # How many shared libraries link each name directly.
    users: Counter[str]


def static_registry_link(sides: Sides) -> Report | None:
    change, head, base = sides
    if not sides.concern_cmake:
        return None
    if not change.deep and _outline(head.graph) == _outline(base.graph):
        return Report()
    now, before = _linkage(head), _linkage(base)
    affected = {
        name: copies
        for name in now.copies.keys() | before.copies.keys()
        if len(_carriers(copies := now.copies.get(name, []) + before.copies.get(name, []))) > 1
        and (change.deep or _carriers(now.copies.get(name, [])) != _carriers(before.copies.get(name, [])))
    }
    held = _registries_by_holder(change, dict(sorted(affected.items())))
    return judge_graphs(change, _find(head, now, before, held), _find(base, before, before, held))


def _outline(graph: Graph) -> list[object]:
    """Enough to tell that a change leaves all links alone, as most do."""
    return [
        (target.name, target.kinds, [(item.name, item.scope) for item in all_links(graph, target)])
        for target in graph.all_targets()
    ]


def _carriers(copies: Iterable[Copy]) -> set[str]:
    return {copy.carrier.name for copy in copies}


def _linkage(revision: Revision) -> Linkage:
    linkage = Linkage(defaultdict(list), defaultdict(set), Counter())
    for carrier in revision.products:
        for assumed in dict.fromkeys(needs for _, needs in definitions(carrier, LOADABLE)):
            ahead = tuple(_named_in_options(revision.graph, carrier))
            for route in routes(revision.graph, carrier, assumed):
                name = route.target.name if route.target else route.last.name
                linkage.linked[carrier].add(name)
                if route.target is None or is_external(route.target):
                    linkage.copies[name].append(Copy(carrier, route, ahead))
                    continue
                if archive := next(definitions(route.target, ARCHIVES, route.assumed), None):
                    linkage.copies[name].append(
                        Copy(carrier, route._replace(assumed=route.assumed | archive[1]), ahead)
                    )
                elif route.target.kinds & LOADABLE:
                    ahead += (route,)
    linkage.users.update(name for user in linkage.linked for name in {item.name for item in user.links})
    return linkage


def _named_in_options(graph: Graph, carrier: Target) -> Iterator[Route]:
    """Link options come before all libraries, which is how projects put their shared runtime first."""
    for word in (word for call in carrier.calls if call.name == "target_link_options" for word in call.words):
        for name in _TARGET_FILE.findall(word.text):
            target = graph.resolve(name, carrier.project)
            if target and target is not carrier and target.kinds == {Kind.SHARED}:
                yield Route((), target, frozenset())


def _registries_by_holder(change: Change, copies: Mapping[str, list[Copy]]) -> dict[str, StaticRegistry]:
    """Which of these libraries hold a registry: by name, by a source that defines its function, or by file name."""
    configured = [
        StaticRegistry(one.name, frozenset({one.target}), function=one.symbol.rpartition("::")[2], owner=one.owner)
        for one in change.config.registry
    ]
    known = [*configured, *knowledge().registry]
    held, sources = {}, {}
    for name, (copy, *_) in copies.items():
        target = copy.route.target
        # A name that the change has left dangling is no package's.
        from_package = is_external(target) and (target is not None or name not in change.base.graph.targets)
        named = (one for one in known if name in one.targets or (name in one.wrappers and from_package))
        if registry := next(named, None):
            held[name] = registry
        elif target:
            sources[name] = [path for path in source_paths(target) if path in change.head.files]
    sought = [one for one in known if one.function and one not in held.values()]
    read_all = any(one in configured for one in sought)
    texts = change.head.texts(_worth_reading(change, sources.values(), read_all=read_all)) if sought else {}
    for name, paths in sources.items():
        defined = (one for one in sought for path in paths if _defines(texts.get(path, ""), one.function))
        if registry := next(defined, None):
            held[name] = registry
        elif path := next(filter(_REGISTRY_FILE.search, paths), None):
            held[name] = StaticRegistry(basename(path), frozenset())
    return held


def _worth_reading(change: Change, sources: Iterable[Sequence[str]], *, read_all: bool) -> list[str]:
    paths = [path for paths in sorted(sources, key=len) for path in paths if _NATIVE_FILE.search(path)]
    likely = [path for path in paths if "regist" in basename(path).lower()]
    return list(dict.fromkeys(likely + paths if read_all else likely))[: _MAX_DEEP_READS if change.deep else _MAX_READS]


def _defines(text: str, function: str) -> bool:
    pattern = rf"[\w*&>]\s+(?:\w+::){{0,8}}{re.escape(function)}\s*\([^;{{}}]{{0,500}}\)[\w\s]{{0,40}}\{{"
    return function in text and re.search(pattern, text) is not None


def _find(revision: Revision, linkage: Linkage, base: Linkage, held: Mapping[str, StaticRegistry]) -> Iterator[Finding]:
    for registry in dict.fromkeys(held.values()):
        holders = [name for name in held if held[name] == registry]
        copies, earlier = _real_copies(linkage, holders), _carriers(_real_copies(base, holders))
        # The first that shares a process with another copy counts as that one's owner.
        copies.sort(key=lambda copy: _claim(copy, registry, earlier, base, linkage), reverse=True)
        reported = set()
        for position, copy in enumerate(copies):
            owner = next((other for other in copies[:position] if _meet(copy, other, registry, linkage)), None)
            if owner and copy.carrier not in reported:
                reported.add(copy.carrier)
                yield _finding(revision, registry, copy, owner)


def _real_copies(linkage: Linkage, holders: Sequence[str]) -> list[Copy]:
    """The linker takes nothing from an archive that an earlier shared library has already supplied."""
    copies = [copy for name in holders for copy in linkage.copies.get(name, ())]
    carriers = {copy.carrier for copy in copies}
    return [
        copy
        for copy in copies
        if copy.route.last.whole_archive
        or not any(one.target in carriers and one.assumed <= copy.route.assumed for one in copy.ahead)
    ]


def _claim(copy: Copy, registry: StaticRegistry, earlier: set[str], *linkages: Linkage) -> tuple[int, ...]:
    """How likely this library is the one meant to hold the registry. The base's links count first: owners stay put."""
    carrier = copy.carrier
    file_names = {carrier.name, *(word.text for word in carrier.values("OUTPUT_NAME"))}
    stem = basename(registry.owner).partition(".")[0]
    users = [linkage.users[carrier.name] for linkage in linkages]
    return (
        bool(file_names & {stem, stem.removeprefix("lib")}),
        carrier.name in earlier,
        users[0],
        0 if carrier.name in earlier else users[1],
    )


def _meet(copy: Copy, other: Copy, registry: StaticRegistry, linkage: Linkage) -> bool:
    """Whether one process may load both."""
    first, second = copy.carrier, other.carrier
    if (
        first is second
        or first.project is not second.project
        or not compatible(copy.route.assumed, other.route.assumed)
    ):
        return False
    if registry.targets:
        return True
    # A registry that is known by a file name alone is worth a word only where the two surely meet.
    one_links_other = first.name in linkage.linked[second] or second.name in linkage.linked[first]
    return one_links_other or (is_extension(first) and is_extension(second))


def _finding(revision: Revision, registry: StaticRegistry, copy: Copy, owner: Copy) -> Finding:
    name, first_link = copy.carrier.name, copy.route.items[0].word
    table = f"the {code(registry.name)} registry" if registry.targets else f"the registry in {code(registry.name)}"
    owner_link = owner.route.items[0].word
    return Finding(
        rule="static-registry-link",
        severity=Severity.WARNING,
        subject=f"{name} -> {registry.name}",
        summary=f"More than one shared library has {table} linked into it",
        message=(
            f"{code(name)} links the static {code(copy.route.last.name)}{copy.route.through}, as "
            f"{code(owner.carrier.name)} does. Each may get its own table, and miss what is registered in the other."
        ),
        fix="Link the shared library that owns the registry instead of the static one, or drop the link.",
        identity=(revision.stable_name(copy.carrier), registry.name),
        path=first_link.path,
        line=first_link.line,
        related=(Place(f"{code(owner.carrier.name)} has it too", owner_link.path, owner_link.line),),
    )
