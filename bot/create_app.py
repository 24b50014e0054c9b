"""`wheeltapper create-app`: GitHub's manifest flow, through a page served on loopback."""

import asyncio
import html
import json
import os
import secrets
import shlex
import sys
import threading
import webbrowser
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

import aiohttp
import msgspec
from aiohttp import web
from yarl import URL

from checks.model import InputError
from checks.report.escape import plain
from handlers.github.addresses import GITHUB_API, secure_address
from handlers.github.permissions import EVENTS, PERMISSIONS

_GITHUB = "https://github.com"
# GitHub's code is good for an hour.
_WAIT_SECONDS = 3600


class _App(msgspec.Struct):
    id: int
    pem: str
    html_url: str
    webhook_secret: str | None = None


def register(
    *, url: str | None, organisation: str | None, name: str, github_url: str | None, output: Path, open_browser: bool
) -> None:
    server = secure_address(url or _ask_for_url(), "--url").removesuffix("/webhook")
    site = secure_address(github_url or os.environ.get("GITHUB_SERVER_URL") or _GITHUB, "--github-url")
    api = secure_address(os.environ.get("GITHUB_API_URL") or _api_of(site), "GITHUB_API_URL")
    owner = f"/organizations/{quote(organisation, safe='')}" if organisation else ""
    manifest = {
        "name": name,
        "url": server,
        "hook_attributes": {"url": f"{server}/webhook"},
        "public": False,
        "default_permissions": PERMISSIONS,
        "default_events": EVENTS,
    }
    # GitHub gives the secrets out once, so the file is made before they are asked for.
    try:
        descriptor = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise InputError(f"{output}: {error.strerror}; choose another file with --output") from None
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            app = asyncio.run(_Flow(f"{site}{owner}/settings/apps/new", api, manifest, file).run(open_browser))
    finally:
        if not output.stat().st_size:
            output.unlink()
    print(f"Saved the app's secrets in {output}, readable by you only.")
    print(f"Start the server:  set -a; . {shlex.quote(str(output.absolute()))}; set +a; wheeltapper serve")
    print(f"Install the app:   {plain(app.html_url)}/installations/new")


def _ask_for_url() -> str:
    if not sys.stdin.isatty():
        raise InputError("--url is needed: the public address that your server will have")
    return input("The public address that your server will have: ").strip()


def _api_of(site: str) -> str:
    host = URL(site).host or ""
    return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{site}/api/v3"


class _Flow:
    def __init__(self, form_url: str, api: str, manifest: dict[str, object], file: TextIO) -> None:
        self._form_url = form_url
        self._api = api
        self._manifest = manifest
        self._file = file
        self._state = secrets.token_urlsafe()
        self._origin = ""
        self._outcomes: asyncio.Queue[_App | InputError] = asyncio.Queue()

    async def run(self, open_browser: bool) -> _App:
        application = web.Application()
        # Other pages in the browser can reach loopback too, but cannot guess this path.
        application.add_routes([web.get(f"/{self._state}", self._form), web.get("/created", self._created)])
        runner = web.AppRunner(application, access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self._origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
            start = f"{self._origin}/{self._state}"
            print(f"Open {start} in a browser and confirm on GitHub.", flush=True)
            if open_browser:
                threading.Thread(target=webbrowser.open, args=[start], daemon=True).start()
            outcome = await asyncio.wait_for(self._outcomes.get(), _WAIT_SECONDS)
        except TimeoutError:
            raise InputError("no app was confirmed within an hour") from None
        finally:
            await runner.cleanup()
        if isinstance(outcome, InputError):
            raise outcome
        return outcome

    async def _form(self, request: web.Request) -> web.Response:
        manifest = html.escape(json.dumps(self._manifest | {"redirect_url": f"{self._origin}/created"}))
        return _page(
            f'<form method="post" action="{html.escape(self._form_url)}?state={self._state}">'
            f'<input type="hidden" name="manifest" value="{manifest}"><button>Continue to GitHub</button></form>'
            "<script>document.forms[0].submit()</script>"
        )

    async def _created(self, request: web.Request) -> web.Response:
        if not secrets.compare_digest(request.query.get("state", "").encode(), self._state.encode()):
            return _page("This request does not belong to the registration under way.", status=400)
        try:
            app = await self._exchange(request.query.get("code", ""))
        except (aiohttp.ClientError, TimeoutError) as error:
            # The app exists by now, and its code stays good.
            return _page(f"GitHub could not be reached ({type(error).__name__}). Reload to try again.", status=502)
        except InputError as error:
            self._outcomes.put_nowait(error)
            return _page(html.escape(str(error)), status=502)
        self._save(app)
        self._outcomes.put_nowait(app)
        install = html.escape(f"{app.html_url}/installations/new")
        return _page(f'The app is registered. <a href="{install}">Install it on a repository.</a>')

    async def _exchange(self, code: str) -> _App:
        url = f"{self._api}/app-manifests/{quote(code, safe='')}/conversions"
        headers = {"accept": "application/vnd.github+json", "x-github-api-version": "2022-11-28"}
        async with aiohttp.ClientSession(trust_env=True) as session, session.post(url, headers=headers) as reply:
            if reply.status >= 500:
                reply.raise_for_status()
            try:
                return msgspec.json.decode(await reply.read(), type=_App)
            except msgspec.DecodeError:
                raise InputError(f"GitHub did not give out the app's secrets (status {reply.status})") from None

    def _save(self, app: _App) -> None:
        variables = {
            "GITHUB_APP_ID": str(app.id),
            # One line, which shells, `docker --env-file` and hosts' forms all take.
            "GITHUB_PRIVATE_KEY": app.pem.replace("\n", "\\n"),
            "GITHUB_WEBHOOK_SECRET": app.webhook_secret or "",
        } | ({"GITHUB_API_URL": self._api} if self._api != GITHUB_API else {})
        self._file.writelines(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
        self._file.flush()


def _page(body: str, status: int = 200) -> web.Response:
    return web.Response(
        text=f"<!doctype html><title>wheeltapper</title>{body}", content_type="text/html", status=status
    )
