"""Faults of the host. They say nothing about the input, so a result that they touched is never cached."""

import errno
import os
from collections.abc import Iterable, Sequence
from typing import TypeGuard

from checks.model import Unchecked

_NUMBERS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
# The engines pass on the system's own words. A file that is named so only loses its place in the cache.
_WORDS = tuple(os.strerror(number).lower() for number in _NUMBERS)


def is_host_fault(error: Exception) -> TypeGuard[OSError]:
    return isinstance(error, OSError) and error.errno in _NUMBERS


def host_fault(unchecked: Iterable[Unchecked]) -> str:
    """The first reason that names one."""
    return next((item.reason for item in unchecked if any(words in item.reason.lower() for words in _WORDS)), "")


def may_be_cached(unchecked: Sequence[Unchecked]) -> bool:
    """Memory may have run out on the host or at the analysis's own limit. There is no telling which."""
    return not host_fault(unchecked) and not any("not enough memory" in item.reason for item in unchecked)
