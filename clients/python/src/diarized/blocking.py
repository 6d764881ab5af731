"""`Stream` and `Sender` for programs without asyncio. Any thread may call them.

Each method is that of the asyncio class, run on an event loop in a thread of this module's.
"""

from __future__ import annotations

import asyncio
import copy
import functools
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from . import sender, stream
from .timeline import Event, Timeline

if TYPE_CHECKING:
    from typing_extensions import Self

P = ParamSpec("P")
R = TypeVar("R")


_starting = threading.Lock()


@functools.cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, as a fork leaves the thread behind."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="diarized", daemon=True).start()
    return loop


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]],
) -> Callable[Concatenate[Stream, P], R]:
    @functools.wraps(method)
    def call(self: Stream, /, *args: P.args, **options: P.kwargs) -> R:
        with _starting:
            loop = _loop(os.getpid())
        future = asyncio.run_coroutine_threadsafe(method(self._inner, *args, **options), loop)
        try:
            return future.result()
        finally:
            # After Ctrl-C it would otherwise go on.
            future.cancel()

    return call


def _on_the_loop(method: Callable[Concatenate[Any, P], R]) -> Callable[Concatenate[Stream, P], R]:
    """The same for a method that is no coroutine."""

    @functools.wraps(method)
    async def call(inner: Any, /, *args: P.args, **options: P.kwargs) -> R:
        return method(inner, *args, **options)

    return _blocking(call)


async def _next(_: stream.Stream, events: AsyncIterator[Event]) -> Event | None:
    return await anext(events, None)


class Stream:
    """`diarized.Stream`, blocking."""

    def __init__(self, id: str, **settings: Any) -> None:
        self._inner = stream.Stream(id, **settings)

    open = _blocking(stream.Stream.open)
    close = _blocking(stream.Stream.close)
    who = _blocking(stream.Stream.who)
    words = _blocking(stream.Stream.words)
    transcript = _blocking(stream.Stream.transcript)
    name = _blocking(stream.Stream.name)
    merge = _blocking(stream.Stream.merge)
    move = _blocking(stream.Stream.move)
    delete = _blocking(stream.Stream.delete)

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _blocking(type(self._inner).__aexit__)(self, kind)

    @property
    def id(self) -> str:
        return self._inner.id

    @property
    def connected(self) -> bool:
        return self._inner.connected

    @property
    def ended(self) -> str | None:
        return self._inner.ended

    @property
    def timeline(self) -> Timeline:
        """A copy, which later events leave alone."""
        return _on_the_loop(lambda _: copy.deepcopy(self._inner.timeline))(self)

    def events(self) -> Iterator[Event]:
        """A snapshot, then every event from this call on, until the stream ends or is closed."""
        events = _on_the_loop(stream.Stream.events)(self)
        return iter(lambda: _blocking(_next)(self, events), None)


class Sender(Stream):
    """`diarized.Sender`, blocking."""

    _inner: sender.Sender

    def __init__(self, id: str, **settings: Any) -> None:
        self._inner = sender.Sender(id, **settings)

    send = _blocking(sender.Sender.send)
    push = _on_the_loop(sender.Sender.push)
    skip = _on_the_loop(sender.Sender.skip)
    flush = _blocking(sender.Sender.flush)
    end = _blocking(sender.Sender.end)

    @property
    def origin(self) -> float:
        return self._inner.origin

    @property
    def time(self) -> float:
        return self._inner.time
