"""What the wheels of one run share: its settings, and what was fetched from the package index."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from checks.config import Config
from checks.model import Progress
from checks.wheel.facts import Wheel

if TYPE_CHECKING:
    from checks.index.model import PackageIndex
    from checks.wheel.providers.indexed import FileLists
    from checks.wheel.providers.required import RequiredWheels
    from checks.wheel.providers.symbols import ProviderSymbols


class Scan:
    """The index's readers are imported on first use, because an offline run is short enough for imports to count."""

    def __init__(
        self,
        config: Config,
        index: "PackageIndex | None",
        progress: Progress,
        *,
        deep: bool,
        head: Sequence[Wheel] = (),
        base: Sequence[Wheel] = (),
    ) -> None:
        self.head, self.base = head, base
        self.config, self.deep, self.progress = config, deep, progress
        self.index = None if "dependency" in config.disable else index
        # What a deep scan looked at: releases whose symbols were compared, and packages whose wheels were sought.
        self.compared: dict[str, None] = {}
        self.walked: set[str] = set()

    @cached_property
    def file_lists(self) -> "FileLists | None":
        if self.index is None:
            return None
        from checks.wheel.providers.indexed import FileLists

        return FileLists(self.index, self.progress)

    @cached_property
    def required_wheels(self) -> "RequiredWheels | None":
        if self.index is None:
            return None
        from checks.wheel.providers.required import RequiredWheels

        return RequiredWheels(self.index, self.progress, deep=self.deep)

    @cached_property
    def provider_symbols(self) -> "ProviderSymbols | None":
        if self.index is None:
            return None
        from checks.wheel.providers.symbols import ProviderSymbols

        return ProviderSymbols(self.index, self.progress)
