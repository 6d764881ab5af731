"""The daemon's routes and sockets, with every failure as one of the client's errors."""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlencode

import httpx2
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from .errors import Error, Refused, Unreachable

DEFAULT_URL = "http://127.0.0.1:7007"
# Refusals that another try may not meet.
PASSING = ("fault", "full", "not_ready", "restarting")
# The daemon may hold a request for 60 s, and a ping waits behind the audio that was sent before it.
TIMEOUT = 90

Query = Mapping[str, str | float | bool | None]


class Daemon:
    def __init__(self, url: str | None, token: str | None) -> None:
        """Takes what `diarized send` does: an HTTP or WebSocket URL, or one without a scheme."""
        url = url or os.environ.get("DIARIZED_TO") or DEFAULT_URL
        address = re.fullmatch(r"(?:(?:http|ws)(s?)://|(?!.*://))([^/?#\s][^?#\s]*?)/*", url)
        if not address:
            raise ValueError(f"the daemon's URL is like {DEFAULT_URL}, without a query")
        token = (os.environ.get("DIARIZED_TOKEN", "") if token is None else token).strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise ValueError("a token has only visible ASCII characters")
        self._url = f"http{address[1] or ''}://{address[2]}"
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    async def request(self, method: str, path: str, query: Query, body: bytes | None) -> Any:
        """Each has a connection of its own, so none is stale after a restart or left to close."""
        try:
            async with httpx2.AsyncClient(headers=self._headers, timeout=TIMEOUT) as http:
                reply = await http.request(method, self._address(path, query), content=body)
        except httpx2.TransportError as error:
            raise Unreachable(f"no answer from {self._url}: {error!r}") from error
        if not reply.is_success:
            raise self._failure(reply.status_code, reply.content)
        try:
            return json.loads(reply.content or "null")
        except ValueError:
            raise self._failure(reply.status_code, b"") from None

    @asynccontextmanager
    async def socket(self, path: str, query: Query) -> AsyncIterator[ClientConnection]:
        try:
            async with connect(
                "ws" + self._address(path, query).removeprefix("http"),
                additional_headers=self._headers,
                compression=None,
                # A snapshot is as long as its stream.
                max_size=None,
                ping_timeout=TIMEOUT,
                close_timeout=1,
            ) as socket:
                yield socket
        except InvalidStatus as error:
            raise self._failure(error.response.status_code, bytes(error.response.body)) from None
        except (OSError, EOFError, asyncio.TimeoutError, WebSocketException) as error:
            raise Unreachable(f"no connection to {self._url}: {error}") from error

    def _address(self, path: str, query: Query) -> str:
        given = {
            name: json.dumps(value) if isinstance(value, bool) else value
            for name, value in query.items()
            if value is not None
        }
        return f"{self._url}{path}?{urlencode(given)}".removesuffix("?")

    def _failure(self, status: int, body: bytes) -> Error:
        try:
            return failure(json.loads(body))
        except (ValueError, KeyError, TypeError):
            kind = Unreachable if status >= 500 else Error
            return kind(f"{self._url} answered with status {status}, and not as diarized does")


def failure(problem: Mapping[str, str]) -> Error:
    """The error for an `error` event, or for the body of a failed request."""
    code, message = problem["code"], problem["message"]
    return Unreachable(message) if code in PASSING else Refused(code, message)
