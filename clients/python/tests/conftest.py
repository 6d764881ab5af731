import os
import socket

import pytest
from harness import Daemon

os.environ.pop("DIARIZED_TOKEN", None)
os.environ["no_proxy"] = "127.0.0.1"


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    """One for all tests that leave it running."""
    daemon = Daemon(tmp_path_factory.mktemp("daemon"))
    yield daemon
    daemon.stop()


@pytest.fixture
def own_daemon(tmp_path):
    """Starts one with a configuration and variables."""
    started = []

    def start(config="", **env):
        started.append(Daemon(tmp_path, config, **env))
        return started[-1]

    yield start
    for daemon in started:
        daemon.stop()


@pytest.fixture
def no_daemon():
    """A URL at which connections are refused."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{port.getsockname()[1]}"
