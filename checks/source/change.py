"""A change between two trees, as the source rules see it. Everything costly is worked out on first use."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import pairwise
from posixpath import basename
from typing import TYPE_CHECKING

from checks.config import Config
from checks.model import Progress, no_progress
from checks.source.cmake.files import CMAKE_ENDINGS, is_cmake
from checks.source.cmake.graph import Graph
from checks.source.cmake.lexer import decode
from checks.source.cmake.projects import ParseCache, evaluate
from checks.source.cmake.reuse import Runs
from checks.tree import SourceTree

if TYPE_CHECKING:
    from checks.index.model import PackageIndex

_MAX_RENAME_PAIRS = 10_000


class Side:
    """One revision. It is a `SourceTree` itself, and reads each blob once, whichever side asks."""

    def __init__(self, tree: SourceTree, blobs: dict[str, bytes | None], parsed: ParseCache) -> None:
        self.files = tree.files
        self._tree = tree
        self._blobs = blobs
        self._parsed = parsed
        self._twin: Side | None = None
        self._runs: Runs = {}

    def beside(self, tree: SourceTree) -> "Side":
        """Another revision, which shares this one's blobs, and its graph too if no CMake file differs."""
        side = Side(tree, self._blobs, self._parsed)
        side._twin, side._runs = self, self._runs
        return side

    def read(self, paths: Collection[str]) -> Mapping[str, bytes]:
        blobs = {path: self.files[path] for path in paths if path in self.files}
        wanted = [path for path, blob in blobs.items() if blob not in self._blobs]
        if wanted:
            found = self._tree.read(wanted)
            self._blobs.update((blobs[path], found.get(path)) for path in wanted)
        return {path: data for path, blob in blobs.items() if (data := self._blobs[blob]) is not None}

    def texts(self, paths: Collection[str]) -> dict[str, str]:
        return {path: decode(data)[0].removeprefix("\ufeff") for path, data in self.read(paths).items()}

    def has_path_ending(self, ending: str) -> bool:
        """Whether a folder, or a file without an extension, has this name, or these last two parts of a path."""
        return ending in self._endings

    @cached_property
    def _endings(self) -> set[str]:
        folders = {path.rpartition("/")[0] for path in self.files}
        names = {part for folder in folders for part in folder.split("/")}
        pairs = {f"{a}/{b}" for folder in folders for a, b in pairwise(folder.split("/"))}
        bare = [path.split("/")[-2:] for path in self.files if path.rfind(".") <= path.rfind("/")]
        return names | pairs | {parts[-1] for parts in bare} | {"/".join(parts) for parts in bare}

    @cached_property
    def cmake_files(self) -> Mapping[str, str]:
        return {path: blob for path, blob in self.files.items() if path.endswith(CMAKE_ENDINGS) and is_cmake(path)}

    @cached_property
    def graph(self) -> Graph:
        if self._twin and self._twin.cmake_files == self.cmake_files:
            return self._twin.graph
        return evaluate(self.cmake_files, self.read(self.cmake_files), self._parsed, self._runs)


class Change:
    def __init__(
        self,
        base: Side,
        head: Side,
        config: Config,
        *,
        deep: bool = False,
        index: "PackageIndex | None" = None,
        progress: Progress = no_progress,
    ) -> None:
        self.base = base
        self.head = head
        self.config = config
        self.deep = deep
        self.index = index
        self.progress = progress
        self._added: dict[str, frozenset[int]] = {}

    @classmethod
    def between(cls, base: SourceTree, head: SourceTree, config: Config, *, deep: bool = False) -> "Change":
        side = Side(head, {}, {})
        return cls(side.beside(base), side, config, deep=deep)

    @cached_property
    def changed(self) -> frozenset[str]:
        """The head's files that are new or differ."""
        before = self.base.files
        return frozenset(path for path, blob in self.head.files.items() if before.get(path) != blob)

    @cached_property
    def deleted(self) -> frozenset[str]:
        return frozenset(self.base.files.keys() - self.head.files.keys())

    @cached_property
    def cmake_changed(self) -> bool:
        return self.base.cmake_files != self.head.cmake_files

    @cached_property
    def renamed(self) -> Mapping[str, str]:
        """The base's path of each moved file, by its path at the head."""
        added = sorted(self.changed - self.base.files.keys())
        gone: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(self.deleted):
            gone[self.base.files[path]].append(path)
        moves = {path: same.pop(0) for path in added if (same := gone.get(self.head.files[path]))}
        old = [path for paths in gone.values() for path in paths]
        new = [path for path in added if path not in moves]
        moves |= self._edited_moves(list(filter(is_cmake, old)), list(filter(is_cmake, new)))
        # Other files are not worth reading for this: a file name that left one folder and came to one other will do.
        left, came = Counter(map(basename, old)), Counter(map(basename, new))
        by_name = {basename(path): path for path in old if not is_cmake(path)}
        return moves | {
            path: by_name[name] for path in new if (name := basename(path)) in by_name and left[name] == came[name] == 1
        }

    def base_path(self, path: str) -> str:
        """What a head file was called at the base. Use it in identities, so that they survive a move."""
        return self.renamed.get(path, path)

    def added_lines(self, path: str) -> frozenset[int]:
        """The lines of a head file that the base's version lacks. Moved and re-indented lines are not added."""
        if path not in self.changed:
            return frozenset()
        if path not in self._added:
            before = Counter(_lines(self.base, self.base_path(path)))
            added = set()
            for number, line in enumerate(_lines(self.head, path), 1):
                before[line] -= 1
                if before[line] < 0:
                    added.add(number)
            self._added[path] = frozenset(added)
        return self._added[path]

    def _edited_moves(self, old: list[str], new: list[str]) -> dict[str, str]:
        if not 0 < len(old) * len(new) <= _MAX_RENAME_PAIRS:
            return {}
        before = {path: set(data.split()) for path, data in self.base.read(old).items()}
        after = {path: set(data.split()) for path, data in self.head.read(new).items()}
        pairs = [(len(a & b) / (len(a | b) or 1), to, was) for was, a in before.items() for to, b in after.items()]
        moves: dict[str, str] = {}
        for likeness, to, was in sorted(pairs, reverse=True):
            if likeness >= 0.5 and to not in moves and was not in moves.values():
                moves[to] = was
        return moves


def _lines(side: Side, path: str) -> list[bytes]:
    return [line.strip() for line in side.read([path]).get(path, b"").split(b"\n")]
