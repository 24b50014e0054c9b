"""Whether analyses may ask a package index."""

from collections.abc import Mapping

from checks.model import InputError

_YES, _NO = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


def is_offline(environment: Mapping[str, str]) -> bool:
    text = environment.get("WHEELTAPPER_OFFLINE", "").strip().lower()
    if text not in _YES + _NO:
        raise InputError("WHEELTAPPER_OFFLINE must be 1 or 0")
    return text in _YES
