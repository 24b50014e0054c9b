"""Which addresses may be sent a secret."""

from yarl import URL

from checks.index.urls import is_loopback
from checks.model import InputError

GITHUB_API = "https://api.github.com"


def is_secure(address: str) -> bool:
    """Whether it is https, or plain http to this machine."""
    try:
        url = URL(address)
        host = url.host
    except ValueError:
        return False
    return bool(host) and (url.scheme == "https" or (url.scheme == "http" and is_loopback(host or "")))


def secure_address(address: str, source: str) -> str:
    """The address without a final slash. The error names `source` and never quotes the address."""
    if not is_secure(address):
        raise InputError(f"{source} must be an https address; plain http is for loopback addresses only")
    return address.rstrip("/")
