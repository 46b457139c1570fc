"""The options that pick lessons by teacher and period."""

import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any, TypeVar

import click

from .options import utf8

F = TypeVar("F", bound=Callable[..., Any])

AGO = re.compile(r"(\d{1,6})([mhdw])")
SECONDS = {"m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def moment(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if ago := AGO.fullmatch(text):
        return time.time() - int(ago[1]) * SECONDS[ago[2]]
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{text!r} is not a time like 2026-03-01, 2026-03-01T14:30 or 12h (ago)"
        ) from None


def selection_options(command: F) -> F:
    """Adds `user`, `since` and `until`, the fields of a `Selection`."""
    when = {"metavar": "WHEN", "callback": moment}
    options: list[tuple[str, dict[str, Any]]] = [
        ("--until", {**when, "help": "Only lessons before then."}),
        ("--since", {**when, "help": "Only lessons from then on: 2026-03-01T14:30, 12h, 7d."}),
        ("--user", {"type": utf8, "metavar": "LOGIN", "help": "Only this teacher's lessons."}),
    ]
    for name, settings in options:
        command = click.option(name, **settings)(command)
    return command


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
