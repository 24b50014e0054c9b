"""Doing several things at once."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


async def together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """The results in order. The first error stops the rest, and is raised as it is."""
    tasks = [asyncio.create_task(one) for one in work]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise


class Once(Generic[T]):
    """Loads each key's value once, however many tasks ask for it."""

    def __init__(self) -> None:
        self._values: dict[Hashable, T] = {}
        self._locks: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    def values(self) -> list[T]:
        """Those loaded so far."""
        return list(self._values.values())

    async def get(self, key: Hashable, load: Callable[[], Awaitable[T]]) -> T:
        async with self._locks[key]:
            if key not in self._values:
                self._values[key] = await load()
            return self._values[key]
