"""Client of the diarized daemon, for asyncio. `diarized.blocking` has the same without it.

A `Sender` sends audio as a stream, and a `Stream` follows one that someone else sends.
"""

from . import blocking
from .errors import Error, Refused, Unreachable
from .sender import Sender
from .stream import Stream
from .timeline import Event, Timeline, Turn
from .transcript import Line, Transcript

__all__ = [
    "Error",
    "Event",
    "Line",
    "Refused",
    "Sender",
    "Stream",
    "Timeline",
    "Transcript",
    "Turn",
    "Unreachable",
    "blocking",
]
