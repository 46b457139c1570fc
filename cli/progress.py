"""A progress bar on standard error, for jobs that turn out to be long.

Nothing is drawn, and rich is not imported, off a terminal or before the job has run for a moment.

    with Progress("Learning") as progress:
        for mail in progress.track(open_mail(path)):
            ...
"""

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TYPE_CHECKING, Self, TypeVar

if TYPE_CHECKING:
    import rich.progress

T = TypeVar("T")

PATIENCE = 0.7  # seconds before the bar appears
INTERVAL = 0.1  # seconds between redraws


class Progress:
    """With no `total` it counts. It starts no thread, so its process may fork."""

    def __init__(self, description: str, total: int | None = None) -> None:
        self.description = description
        self.total = total
        self.done = 0
        self._shown = sys.stderr is not None and sys.stderr.isatty()
        self._due = monotonic() + PATIENCE
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, steps: int = 1) -> None:
        self.update(self.done + steps, self.total)

    def update(self, done: int, total: int | None) -> None:
        self.done, self.total = done, total
        if self._shown and monotonic() >= self._due:
            self._draw()

    def track(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            yield item
            self.advance()

    def _draw(self) -> None:
        if self._bar is None:
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(text_format_no_percentage="{task.completed:,}"),
                progress.TimeRemainingColumn(compact=True),
                console=console.Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(self.description, total=self.total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self.done, total=self.total, refresh=True)
        self._due = monotonic() + INTERVAL
