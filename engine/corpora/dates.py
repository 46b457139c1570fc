"""When a message was delivered, and the period that a set of messages covers."""

from collections.abc import Sequence
from email.utils import mktime_tz, parsedate_tz

from ..message.part import Field

EARLIEST, LATEST = 315_532_800, 4_102_444_800  # 1980 and 2100: outside them a clock was unset


def delivery_time(fields: Sequence[Field], envelope: bytes = b"") -> int | None:
    """Unix time of the last hop that is dated; failing that of Date, then of the mbox envelope.

    Date comes second because the sender writes it, and spammers lie to sort first in an inbox.
    """
    texts = [value.rpartition(b";")[2] for name, value in fields if name == b"received"]
    texts += [value for name, value in fields if name == b"date"]
    texts += envelope.split(None, 2)[2:]
    for text in texts:
        try:
            parsed = parsedate_tz(text[:100].decode("latin-1"))
            seconds = mktime_tz((*parsed[:9], parsed[9] or 0)) if parsed else 0
        except (ValueError, OverflowError, IndexError):
            continue
        if EARLIEST < seconds < LATEST:
            return seconds
    return None


def period(times: Sequence[float]) -> tuple[float, float]:
    """The first and last of the times, but for strays far outside the middle 90%."""
    ordered = sorted(times)
    low, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
    usual = [time for time in ordered if 2 * low - high <= time <= 2 * high - low]
    return usual[0], usual[-1]
