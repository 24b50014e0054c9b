"""`cuda-architectures`: device code needs a newer GPU than the build is sure to compile for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from posixpath import dirname
from typing import NamedTuple

from msgspec.structs import replace

from checks.model import Finding, Place, Report, Severity, Unchecked, code
from checks.source.cmake.graph import Call, Graph, Target
from checks.source.cmake.words import Word, every_option, repository_path
from checks.source.cuda import Use, unguarded_uses
from checks.source.links import source_paths
from checks.source.revision import Revision, Sides, judge, read_whole, unreadable

_VARIABLE = "CMAKE_CUDA_ARCHITECTURES"
# Other ways to choose, whose values we do not read.
_OTHER_CHOICE = re.compile(
    r"""(?<!\$\{)(?<!\$ENV\{)\b(?:TORCH_CUDA_ARCH_LIST|CUDAARCHS)\b|-gencode|--generate-code|--gpu-architecture"""
    r"|-arch[= ](?:sm|compute|native|all|\$)"
)
_FLAG_COMMANDS = ("set", "list", "string", "add_compile_options", "target_compile_options")
_NUMBER = re.compile(r"(\d{2,3})[af]?(?:-real|-virtual)?")
_SUFFIXES = (".cu", ".cuh")
_MAX_READS = 16
_MAX_DEEP_READS = 2000


class Exposure(NamedTuple):
    """A CUDA file that may be compiled for an old GPU."""

    target: str
    # The oldest architecture that the project asks for; 0 if it leaves that to the compiler.
    oldest: int
    # Where that is decided.
    call: Call


def cuda_architectures(sides: Sides) -> Report | None:
    change, head, base = sides
    touched = {path for path in change.changed if path.endswith(_SUFFIXES)}
    if not (sides.concern_cmake or touched):
        return None
    now, before = _exposures(head), _exposures(base)
    oldest_now, oldest_before = ({(path, one.oldest) for path, one in side.items()} for side in (now, before))
    rebuilt = {path for path, _ in oldest_now ^ oldest_before}
    affected = {path for path in now.keys() | before.keys() if change.deep or path in touched or path in rebuilt}
    ordered = sorted(affected, key=lambda path: (path not in now, path not in touched, path))
    limit = _MAX_DEEP_READS if change.deep else _MAX_READS
    read, skipped = ordered[:limit], [path for path in ordered[limit:] if path in now]
    head_paths = [path for path in read if path in now]
    base_paths = [old for path in read if (old := head.stable_path(path)) in before]
    report = judge(
        change,
        _find(head, now, head_paths),
        _find(base, before, base_paths),
        head_whole=read_whole(change.head, head_paths),
        base_whole=read_whole(change.base, base_paths),
    )
    reason = f"only {limit} files are searched for device functions{'' if change.deep else ' without a deep scan'}"
    left_out = [Unchecked(f"{len(skipped)} CUDA files", reason, False, frozenset({"build-config"}))] if skipped else []
    return replace(report, unchecked=(*unreadable(change, head_paths, "build-config"), *left_out))


def _exposures(revision: Revision) -> dict[str, Exposure]:
    files = [path for path in revision.side.files if path.endswith(_SUFFIXES)]
    if not files:
        return {}
    graph = revision.graph
    exposures: dict[str, Exposure] = {}
    enabling = (call for call in graph.calls_of("project", "enable_language") if "CUDA" in call.texts)
    for project, enabled in {call.project: call for call in reversed(list(enabling))}.items():
        globs = [call for call in graph.calls_of("file") if call.project is project and "GLOB" in call.args[0].text]
        built = {target: found for target in project.targets.values() if (found := _cuda_files(target, files, globs))}
        defaults = list(_defaults(revision, enabled))
        exposed: dict[str, Exposure] = {}
        for target, sources in built.items():
            own = [(setting.call, setting.values) for setting in target.properties.get("CUDA_ARCHITECTURES", ())]
            if exposure := _exposure(target, own or defaults, enabled):
                exposed = dict.fromkeys(sources, exposure) | exposed
        if exposed and not _chooses_otherwise(graph, enabled):
            exposures = exposed | exposures
    return exposures


def _chooses_otherwise(graph: Graph, enabled: Call) -> bool:
    commands = {call.command for call in graph.calls_of(*_FLAG_COMMANDS) if call.project is enabled.project}
    return any(_OTHER_CHOICE.search(command.script.code, command.start, command.end) for command in commands)


def _defaults(revision: Revision, enabled: Call) -> Iterator[tuple[Call, Sequence[Word]]]:
    """Enabling CUDA fills the cache variable, so a later "if it is unset" never applies."""
    calls = revision.graph.calls
    for call, values in revision.settings(_VARIABLE):
        only_if_unset = ("CACHE" in call.texts and "FORCE" not in call.texts) or any(
            re.fullmatch(rf"\s*NOT\s+(?:DEFINED\s+)?{_VARIABLE}\s*", branch.condition)
            for branch in call.context.branches
        )
        too_late = only_if_unset and calls.index(call) > calls.index(enabled)
        if call.project is enabled.project and not too_late:
            yield call, values


def _exposure(target: Target, settings: Sequence[tuple[Call, Sequence[Word]]], enabled: Call) -> Exposure | None:
    if not settings:
        return Exposure(target.name, 0, enabled)
    # `native`, `all` and values that cannot be computed say nothing about the oldest.
    numbers = [
        (int(number[1]), call)
        for call, values in settings
        for word in every_option(values)
        for text in word.text.split(";")
        if (number := _NUMBER.fullmatch(text))
    ]
    return Exposure(target.name, *min(numbers, key=lambda pair: pair[0])) if numbers else None


def _cuda_files(target: Target, files: Sequence[str], globs: Sequence[Call]) -> list[str]:
    """The target's CUDA sources, and the CUDA headers beside and below them."""
    sources = source_paths(target, ".cu")
    written = {(word.text, word.command) for word in target.sources if not word.known}
    for call in globs if written else ():
        if len(call.args) > 2 and (f"${{{call.args[1].text}}}", call.command) in written:
            sources += _globbed(call, files)
    if not sources:
        return []
    compiled, folders = set(sources), tuple({f"{dirname(path)}/".lstrip("/") for path in sources})
    return [path for path in files if path in compiled or (path.endswith(".cuh") and path.startswith(folders))]


def _globbed(call: Call, files: Sequence[str]) -> Iterator[str]:
    for word in every_option(call.args[2:]):
        if (pattern := repository_path(word.text, call.context.directory)) and pattern.endswith((".cu", "*")):
            matching = (path for path in files if fnmatchcase(path, pattern))
            yield from (
                path for path in matching if "RECURSE" in call.texts[0] or path.count("/") == pattern.count("/")
            )


def _find(revision: Revision, exposures: Mapping[str, Exposure], paths: Sequence[str]) -> Iterator[Finding]:
    for path, text in revision.side.texts(paths).items():
        for use in unguarded_uses(text):
            if use.capability > exposures[path].oldest:
                yield _finding(revision, path, use, exposures[path])


def _finding(revision: Revision, path: str, use: Use, exposure: Exposure) -> Finding:
    needs = f"{use.capability // 10}.{use.capability % 10}"
    if exposure.oldest:
        cause, effect = f"is built for architecture {exposure.oldest}", "that does not compile"
        fix = f"Drop the architectures below {use.capability}, or guard the call with {code('__CUDA_ARCH__')}."
    else:
        cause, effect = "has no default architecture", "it does not compile where nvcc's own default is older"
        fix = (
            f"Before CUDA is enabled, set {code(_VARIABLE)} to {use.capability} or newer unless it is already defined."
        )
    return Finding(
        rule="cuda-architectures",
        severity=Severity.WARNING,
        subject=use.function,
        summary=f"{code(use.function)} needs compute capability {needs}, which the build does not ensure",
        message=(
            f"{code(use.function)} needs compute capability {needs} and {code(exposure.target)} {cause}, so {effect}."
        ),
        fix=fix,
        identity=(revision.stable_path(path), use.function),
        path=path,
        line=use.line,
        related=(
            Place(
                "sets the architectures" if exposure.oldest else "enables CUDA", exposure.call.path, exposure.call.line
            ),
        ),
    )
