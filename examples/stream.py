"""A stream of diarized that outlives dropped connections and restarts of the daemon."""

import json
import logging
import threading
import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import connect
from websockets.sync.connection import Connection

RATE = 16_000
SAMPLE_BYTES = 2
# Ten minutes. Audio that the daemon has not saved by then is dropped, and later skipped.
MOST_KEPT = 600 * RATE
RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class RefusedError(Exception):
    """Trying again would not help."""


class Tape:
    """The recent part of a stream's 16-bit samples, by their number. Threads may share it."""

    def __init__(self, start: int = 0) -> None:
        self._start = start
        self._bytes = bytearray()
        self._lock = threading.Lock()

    def append(self, samples: bytes) -> None:
        with self._lock:
            self._bytes += samples

    def read(self, start: int, count: int) -> tuple[int, bytes]:
        """Up to `count` samples and the number of the first: `start`, unless that was dropped."""
        with self._lock:
            start = max(start, self._start)
            first = (start - self._start) * SAMPLE_BYTES
            return start, bytes(self._bytes[first : first + count * SAMPLE_BYTES])

    def drop_before(self, sample: int) -> None:
        with self._lock:
            count = min(max(sample - self._start, 0), len(self._bytes) // SAMPLE_BYTES)
            del self._bytes[: count * SAMPLE_BYTES]
            self._start += count

    def end(self) -> int:
        with self._lock:
            return self._start + len(self._bytes) // SAMPLE_BYTES


class Stream:
    """Sends 16 kHz mono 16-bit audio on a thread of its own, and asks about the stream."""

    def __init__(self, daemon: str, stream_id: str, token: str | None = None) -> None:
        """`daemon` is a URL such as http://127.0.0.1:7007. Raises RefusedError if it is not up."""
        self._url = f"{daemon.rstrip('/')}/v1/streams/{stream_id}"
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._ending = False
        self._refusal: RefusedError | None = None
        self._connected = threading.Event()
        self._tape = Tape()
        # The number of our first sample: not 0 if the stream was waiting for a sender.
        self.origin = 0
        # Set when the daemon has labelled all that was sent before `end`.
        self.done = threading.Event()
        threading.Thread(target=self._keep_sending, daemon=True).start()
        self._connected.wait()
        self._check()

    def send(self, samples: bytes) -> None:
        """Never waits."""
        self._tape.append(samples)
        self._tape.drop_before(self._tape.end() - MOST_KEPT)

    def end(self) -> None:
        self._ending = True

    def ask(self, path: str, body: object = None) -> Any:
        """The JSON at a path under the stream's. It waits for a daemon that is away."""
        data = None if body is None else json.dumps(body).encode()
        while True:
            self._check()
            try:
                with urlopen(Request(self._url + path, data, self._headers), timeout=90) as reply:
                    return json.load(reply)
            except HTTPError as error:
                # A daemon that lost the stream does not know it until it is begun again.
                if error.code < 500 and (error.code != 404 or self.done.is_set()):
                    raise RefusedError(error.read().decode()) from None
            except (OSError, HTTPException):
                pass
            time.sleep(RETRY_SECONDS)

    def _check(self) -> None:
        if self._refusal:
            raise self._refusal

    def _keep_sending(self) -> None:
        resume = False
        try:
            while not self.done.is_set():
                try:
                    resume = self._converse(resume)
                except (OSError, WebSocketException) as error:
                    final = isinstance(error, InvalidStatus) and error.response.status_code < 500
                    if final or not self._connected.is_set():
                        raise RefusedError(f"cannot send to {self._url}: {error}") from None
                    if isinstance(error, ConnectionClosed):
                        log.warning("lost the daemon (%s); trying again", error)
                        resume = True
                    time.sleep(RETRY_SECONDS)
        except RefusedError as refusal:
            self._refusal = refusal
            self._connected.set()

    def _converse(self, resume: bool) -> bool:
        """One connection, up to its last event. Returns whether the next one should resume."""
        url = f"ws{self._url.removeprefix('http')}/audio?rewind=true&resume={str(resume).lower()}"
        with connect(url, additional_headers=self._headers, max_size=None, ping_timeout=60) as ws:
            event = json.loads(ws.recv())
            if event["type"] == "snapshot":
                received = round(event["received"] * RATE)
                if not self._connected.is_set():
                    self.origin, self._tape = received, Tape(received)
                    self._connected.set()
                event = self._pump(ws, received)

        why = event.get("code") or event["reason"]
        if why == "end" and self._ending:
            self.done.set()
        elif why == "not_found" or event.get("reason") in ("timeout", "fault"):
            log.warning("the daemon gave the stream up: its speakers start afresh")
            return False
        elif why in ("fault", "full", "not_ready", "stream_busy") and self._connected.is_set():
            time.sleep(RETRY_SECONDS)
        else:
            raise RefusedError(event.get("message", f"the stream has ended: {why}"))
        return True

    def _pump(self, ws: Connection, sent: int) -> Any:
        """Sends from sample `sent` on, and returns the `ended` or `error` event."""
        sending = True
        while True:
            ending = self._ending  # Read before the tape, so that no last samples are missed.
            start, samples = self._tape.read(sent, RATE // 2 if sending else 0)
            try:
                if samples:
                    if start > sent:
                        ws.send(json.dumps({"type": "skip", "seconds": (start - sent) / RATE}))
                    ws.send(samples)
                    sent = start + len(samples) // SAMPLE_BYTES
                elif ending and sending:
                    ws.send(json.dumps({"type": "end"}))
                    sending = False
            except ConnectionClosed:
                sending = False  # The events that say why may still be unread.
            try:
                event = json.loads(ws.recv(timeout=0 if samples else 0.05))
            except TimeoutError:
                continue
            if event["type"] in ("ended", "error"):
                return event
            if event["type"] == "progress":
                self._tape.drop_before(round(event["saved"] * RATE))
            elif event["type"] == "warning":
                log.warning("%s", event["message"])
