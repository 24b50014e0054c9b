"""The target names that a change takes away, or leaves as mere stand-ins."""

from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct

from checks.model import Place, code
from checks.source.change import Change
from checks.source.cmake.graph import Graph, Kind, Project, Role, Target
from checks.source.renames.doubts import Doubts
from checks.source.renames.pairing import Heirs, Pairing, aliased, is_compiled, is_library

_PARTS_NAMED = 4


class Fate(Enum):
    GONE = auto()
    ALIAS = auto()
    INTERFACE = auto()
    # Another program has taken the name, such as one that prints a deprecation notice.
    STUB = auto()


class Loss(Struct, eq=False):
    old: Target
    fate: Fate
    heirs: Heirs
    # The old target's project, as it is after the change.
    home: Project | None
    # What holds the name now, unless it is gone.
    shim: Target | None = None

    @property
    def name(self) -> str:
        return self.old.name

    @property
    def new_name(self) -> str | None:
        return self.heirs.successor.name if self.heirs.successor else None

    @property
    def parts(self) -> str:
        return ", ".join(list(dict.fromkeys(code(part.name) for part in self.heirs.parts))[:_PARTS_NAMED])

    @property
    def event(self) -> str:
        """What happened, to follow the name in a sentence."""
        if self.old.project.role is Role.PACKAGE and not self.new_name:
            return "is no longer defined by the package's config file"
        if self.heirs.forwarded:
            return f"was removed (it stood for {code(self.new_name)})"
        if self.new_name:
            return f"was renamed to {code(self.new_name)}"
        if self.parts:
            return f"was {'split' if len(self.heirs.parts) > 1 else 'merged'} into {self.parts}"
        return "was removed"

    @property
    def place(self) -> Place:
        if self.heirs.successor and not self.heirs.forwarded:
            word = self.heirs.successor.definitions[0].name
            return Place("renamed at", word.path, word.line)
        word = self.old.definitions[0].name
        return Place("was defined at", word.path, word.line, at_base=True)


def family(project: Project) -> Iterator[Project]:
    """The projects whose targets it can name without a package."""
    current: Project | None = project
    while current:
        yield current
        yield from current.embeds
        current = None if current.role in (Role.PROJECT, Role.PACKAGE) else current.parent


def in_tree(name: str, project: Project) -> Target | None:
    return next((member.targets[name] for member in family(project) if name in member.targets), None)


class Losses:
    def __init__(self, change: Change) -> None:
        self.change = change
        self.before: Graph = change.base.graph
        self.after: Graph = change.head.graph
        self.pairing = Pairing(change)
        self.doubts = Doubts(change)
        self.by_name: dict[str, list[Loss]] = {}
        # Names that may or may not be gone, with what may define them; empty if that could not be read.
        self.in_doubt: dict[str, str] = {}
        self._head_paths = {was: now for now, was in change.renamed.items()}
        self._by_target: dict[Target, Loss] = {}
        for old in self.before.all_targets():
            if old.project.role is not Role.UNCALLED and (loss := self._loss(old)):
                self.by_name.setdefault(old.name, []).append(loss)
                self._by_target[old] = loss

    def __iter__(self) -> Iterator[Loss]:
        return iter(self._by_target.values())

    def of(self, old: Target) -> Loss | None:
        return self._by_target.get(old)

    def head_path(self, path: str) -> str:
        return self._head_paths.get(path, path)

    def project_after(self, path: str) -> Project | None:
        """The project that a file of the base belongs to after the change."""
        context = self.after.reached.get(self.head_path(path))
        return context.project if context else None

    def continuation(self, old: Target) -> Target | None:
        """The same target after the change, under whatever name."""
        if loss := self.of(old):
            return loss.heirs.successor
        home = self.project_after(old.project.root)
        return (home and in_tree(old.name, home)) or next(iter(self.after.targets.get(old.name, ())), None)

    def _loss(self, old: Target) -> Loss | None:
        home = self.project_after(old.project.root)
        if now := home and in_tree(old.name, home):
            return self._replaced(old, now, home)
        if any(self._took_over(target, old, home) for target in self.after.targets.get(old.name, ())):
            return None
        if home and home.finds_own_package and Kind.IMPORTED in old.kinds and old.name in self.after.exported:
            return None
        if self.doubts.unreadable(old):
            self.in_doubt[old.name] = ""
            return None
        heirs = self.pairing.heirs(old)
        # With a successor in sight the name is not expected from elsewhere, unless it only ever stood for another.
        borrowed = not is_compiled(old) and not (heirs.successor and self.pairing.is_new(heirs.successor))
        if (borrowed or not heirs.successor) and (supplier := self.doubts.supplier(old, home)):
            self.in_doubt[old.name] = supplier
            return None
        return Loss(old, Fate.GONE, heirs, home)

    def _took_over(self, target: Target, old: Target, home: Project | None) -> bool:
        """Whether a namesake in another project is the old target, moved."""
        role, root = target.project.role, target.project.root
        if target.kinds == {Kind.IMPORTED} and old.kinds != {Kind.IMPORTED} and role is not Role.FRAGMENT:
            return False
        was = self.before.reached.get(self.change.base_path(root))
        if was and was.project is old.project and home and role is not Role.UNCALLED:
            # Its file is no longer added or included, unless by a path that we cannot compute.
            return bool(self.doubts.new_opaque(home)) or self.doubts.unreadable(old)
        return role in (Role.FRAGMENT, Role.UNCALLED) or not (was and old.name in was.project.targets)

    def _replaced(self, old: Target, now: Target, home: Project | None) -> Loss | None:
        if now.kinds == {Kind.ALIAS} and old.kinds.isdisjoint({Kind.ALIAS, Kind.IMPORTED}):
            real = aliased(self.after, now)
            loss = Loss(old, Fate.ALIAS, Heirs(real), home, now) if real else None
        elif now.kinds == {Kind.INTERFACE} and is_library(old) and Kind.INTERFACE not in old.kinds:
            real = self._behind_interface(old, now)
            loss = Loss(old, Fate.INTERFACE, Heirs(real), home, now) if real else None
        elif now.kinds == old.kinds == {Kind.EXECUTABLE} and self._is_stub(old, now):
            loss = Loss(old, Fate.STUB, self.pairing.heirs(old), home, now)
        else:
            return None
        return None if self.doubts.unreadable(old) else loss

    def _behind_interface(self, old: Target, shim: Target) -> Target | None:
        """The library that the shim forwards to. A library that has just lost its sources has none."""
        linked = {target for link in shim.links if (target := self.after.resolve(link.name, shim.project))}
        heirs = self.pairing.heirs(old)
        found = [target for target in (heirs.successor, *heirs.parts) if target in linked]
        found = found or [target for target in linked if is_library(target) and self.pairing.is_new(target)]
        return found[0] if len(found) == 1 else None

    def _is_stub(self, old: Target, now: Target) -> bool:
        moved = self.change.base_path(now.definitions[0].name.path) != old.definitions[0].name.path
        if not moved and [word.text for word in old.sources] == [word.text for word in now.sources]:
            return False
        disjoint = self.pairing.sources(old).isdisjoint(self.pairing.sources(now))
        return disjoint and self.pairing.heirs(old).successor is not None
