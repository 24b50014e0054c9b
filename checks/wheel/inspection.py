"""All that the wheel rules may know. It is gathered here, with the index's help, so that rules do no I/O."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from checks.config import Config
from checks.model import Finding, Progress, Severity, Unchecked
from checks.wheel.facts import Binary, Kind
from checks.wheel.load.installation import Installation
from checks.wheel.load.registries import find_registries
from checks.wheel.providers.resolution import Source, Supply, find_supplies

if TYPE_CHECKING:
    from checks.index.model import PackageIndex
    from checks.index.walk import MissingWheel
    from checks.wheel.providers.symbols import Shortfall

_DEPENDENCY = "dependency"


class Inspection:
    """One wheel on one platform."""

    def __init__(self, installation: Installation, config: Config, keys: Mapping[str, str], *, deep: bool) -> None:
        self.installation, self.config = installation, config
        self._keys = keys
        self.registries = find_registries(installation, config.registry, deep=deep)
        self.supplies: list[Supply] = []
        self.shortfalls: list[Shortfall] = []
        self.gaps: list[MissingWheel] = []
        self.unchecked: list[Unchecked] = []
        # Whether requirements were looked up on an index.
        self.has_index = False
        # The same wheel in the other build, and which of the two this is.
        self.counterpart: Inspection | None = None
        self.is_base = False

    def supplied_by(self, *sources: Source) -> list[Supply]:
        return [supply for supply in self.supplies if supply.source in sources]

    def key(self, binary: Binary) -> str:
        """What makes it the same file in head and base."""
        return self._keys[binary.path]

    def finding(
        self,
        rule: str,
        binary: Binary | None,
        severity: Severity,
        *,
        subject: str,
        summary: str,
        message: str,
        fix: str,
        identity: str = "",
    ) -> Finding:
        """An executable is a process of its own and breaks no import, so its faults are at most warnings."""
        if binary and binary.kind is Kind.EXECUTABLE and severity is Severity.ERROR:
            severity = Severity.WARNING
        wheel = self.installation.wheel
        return Finding(
            rule=rule,
            severity=severity,
            subject=subject,
            summary=summary,
            message=message,
            fix=fix,
            identity=(wheel.project, self.key(binary) if binary else "", identity),
            path=binary.path if binary else None,
            wheel=wheel.filename,
        )


class Inspector:
    """Gathers the inspections of one run, and remembers what a deep scan looked at."""

    def __init__(self, config: Config, index: "PackageIndex | None", progress: Progress, *, deep: bool) -> None:
        self._config, self._deep, self._progress = config, deep, progress
        self._index = None if _DEPENDENCY in config.disable else index
        self._lists = self._symbols = None
        if self._index:
            # Imported here because an offline run is short enough for imports to count.
            from checks.wheel.providers.indexed import FileLists
            from checks.wheel.providers.symbols import ProviderSymbols

            self._lists, self._symbols = FileLists(self._index, progress), ProviderSymbols(self._index, progress)
        self._compared: dict[str, None] = {}
        self._walked: set[str] = set()

    def inspect(self, installation: Installation, keys: Mapping[str, str]) -> Inspection:
        inspection = Inspection(installation, self._config, keys, deep=self._deep)
        inspection.has_index = self._index is not None
        inspection.supplies, inspection.unchecked = find_supplies(installation, self._config.dependency, self._lists)
        if self._deep and installation.requirements:
            self._deepen(inspection)
        return inspection

    def deep_work(self) -> tuple[str, ...]:
        if not self._deep:
            return ()
        done = ["searched the libraries for hidden registry copies"]
        if self._compared:
            done.append(f"compared imported symbols with {', '.join(self._compared)}")
        if self._walked:
            done.append(f"looked for wheels of {len(self._walked)} required package{'s' * (len(self._walked) > 1)}")
        return tuple(done)

    def _deepen(self, inspection: Inspection) -> None:
        installation = inspection.installation
        if self._index is None or self._symbols is None:
            what, reason = "the symbols and wheels of requirements", "they need a package index, and none is in use"
            inspection.unchecked.append(Unchecked(what, reason, blocking=False, checks=frozenset({_DEPENDENCY})))
            return
        from checks.index.walk import missing_wheels

        comparison = self._symbols.compare(installation, inspection.supplies)
        self._progress(f"Walking the requirements for {installation.environment.label}", 0, 0)
        walk = missing_wheels(installation.requirements.values(), installation.environment, self._index)
        inspection.shortfalls, inspection.gaps = comparison.shortfalls, list(walk.missing)
        inspection.unchecked += [*comparison.unchecked, *walk.unchecked]
        self._compared.update(dict.fromkeys(comparison.compared))
        self._walked |= walk.packages
