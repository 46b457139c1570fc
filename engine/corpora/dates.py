"""When a message was delivered, and the period that a set of messages covers."""

from collections.abc import Sequence

from ..message import parse_date
from ..message.part import Field

EARLIEST, LATEST = 315_532_800, 4_102_444_800  # 1980 and 2100: outside them a clock was unset


def delivery_time(fields: Sequence[Field], envelope: bytes = b"") -> int | None:
    """Unix time of the last hop that is dated; failing that of Date, then of the mbox envelope.

    Date comes second because the sender writes it, and spammers lie to sort first in an inbox.
    """
    texts = [value for name, value in fields if name == b"received"]
    texts += [value for name, value in fields if name == b"date"]
    texts += envelope.split(None, 2)[2:]
    for seconds in map(parse_date, texts):
        if seconds and EARLIEST < seconds < LATEST:
            return seconds
    return None


def period(times: Sequence[float]) -> tuple[float, float]:
    """The first and last of the times, but for strays far outside the middle 90%."""
    ordered = sorted(times)
    low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
    usual = [time for time in ordered if 2 * low - high <= time <= 2 * high - low]
    return usual[0], usual[-1]
