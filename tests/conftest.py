import os
import socket
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.support.package_index import serve_index

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", tempfile.mkdtemp(prefix="cache", dir=tmp_path_factory.getbasetemp()))


@pytest.fixture(scope="session")
def _default_index(tmp_path_factory):
    with serve_index(tmp_path_factory.mktemp("default-index")) as index:
        yield index


@pytest.fixture(autouse=True)
def loopback_only(request, monkeypatch, _default_index):
    """Fails a test that asks pip's default index, in any process, or that looks up another host in this one."""
    if not request.node.get_closest_marker("uses_pip_index"):
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", _default_index.url)
    _default_index.requests.clear()
    refused, look_up = [], socket.getaddrinfo

    def look_up_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", "::1", "localhost"):
            refused.append(host)
            raise socket.gaierror(f"{host} is not loopback")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up_loopback)
    yield
    assert refused + [path for path, _ in _default_index.requests] == [], "use --offline, or an index on loopback"
