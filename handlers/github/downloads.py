"""Artifacts, logs and tarballs: GitHub redirects to a signed address, which is sent no token and is never logged."""

import asyncio
import hashlib
from http import HTTPStatus
from pathlib import Path

import aiohttp
from yarl import URL

from handlers.github.addresses import is_secure
from handlers.github.client import TRIES, Client, retrying
from handlers.github.errors import Refused, Unavailable

_REDIRECTS = 5
_WRONG_DIGESTS = 2


async def download(client: Client, url: URL, path: Path, *, limit: int, digest: str = "", tries: int = TRIES) -> None:
    """Stream to `path`, resuming after a cut. `digest` is GitHub's `sha256:HEX`, if it gave one."""
    for _ in range(_WRONG_DIGESTS):
        path.write_bytes(b"")
        await retrying(lambda: _fetch(client, url, path, limit), tries)
        if not digest.startswith("sha256:") or await asyncio.to_thread(_digest, path) == digest.lower():
            return
    raise Refused("the download does not match the digest that GitHub lists for it")


async def _fetch(client: Client, url: URL, path: Path, limit: int) -> None:
    """Each try asks for a new signed address, as one lasts only a minute."""
    at_api = True
    for _ in range(_REDIRECTS):
        have = path.stat().st_size
        headers = {"accept-encoding": "identity"} | ({"range": f"bytes={have}-"} if have else {})
        request = (
            client.request("GET", url, follow=False)
            if at_api
            else client.connection.request("GET", url, headers, follow=False)
        )
        async with request as response:
            if response.status // 100 != 3:
                return await _save(response, path, have, limit)
            url = _location(response)
            # That is how GitHub tells of a renamed repository.
            at_api = at_api and response.status == HTTPStatus.MOVED_PERMANENTLY and client.is_api(url)
    raise Refused("the download is redirected too often")


def _location(response: aiohttp.ClientResponse) -> URL:
    try:
        # Spelling its escapes any other way would break the signature.
        url = response.url.join(URL(response.headers["location"], encoded=True))
    except (KeyError, ValueError):
        raise Unavailable(0, "GitHub redirected the download to nowhere") from None
    if not is_secure(str(url)):
        raise Refused("the download is redirected to an address that is not https")
    return url


async def _save(response: aiohttp.ClientResponse, path: Path, have: int, limit: int) -> None:
    status = response.status
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        raise Refused(f"the storage host answered {status}", status)
    if status == HTTPStatus.OK:
        have = 0
    elif status != HTTPStatus.PARTIAL_CONTENT or f" {have}-" not in response.headers.get("content-range", ""):
        path.write_bytes(b"")
        raise Unavailable(0, f"the storage host answered {status}")
    with path.open("ab" if have else "wb") as file:
        async for chunk in response.content.iter_any():
            if max(file.tell() + len(chunk), have + (response.content_length or 0)) > limit:
                raise Refused(f"it is larger than the limit of {limit >> 20} MiB")
            file.write(chunk)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
