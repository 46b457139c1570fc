"""The PATH arguments of the commands that read mail. A bad path does not stop the others."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..engine import workers
from ..engine.corpora import Mail, open_mail
from ..engine.errors import DataError, SpamctlError
from .terminal import warn

if TYPE_CHECKING:
    from ..engine.corpora.labels import LeftOut

NAMED = 20  # failures; every file of an encrypted Maildir is one

paths_argument = click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path, readable=False)
)


class Inputs:
    """The messages of each path, or of standard input. `status` is that of the first failure."""

    def __init__(self, paths: Sequence[Path] = (), spam: bool | None = None) -> None:
        """With `spam` the mail is to be learned, so what is labelled otherwise is left out."""
        self.status = 0
        self._spam = spam
        self._paths = [None if str(path) == "-" else path for path in paths] or [None]
        self._left_out: Counter[LeftOut] = Counter()
        self._failures = 0

    def __iter__(self) -> Iterator[Mail]:
        if self._spam is None:
            return chain.from_iterable(open_mail(path, self.failed) for path in self._paths)
        return self._to_learn(self._spam)

    def _to_learn(self, spam: bool) -> Iterator[Mail]:
        from ..engine.corpora.selection import selected  # here, so that `classify` starts sooner

        taken = 0
        for path in self._paths:
            found = open_mail(path, self.failed, bare_text=False)
            for mail in selected(found, spam, self._left_out):
                taken += 1
                yield mail
        if self._left_out and not taken:
            reasons = ", ".join(f"{why}: {count:,}" for why, count in self.skipped.items())
            self.failed(DataError(f"the mail's own labels leave nothing to learn ({reasons})"))

    @property
    def skipped(self) -> dict[str, int]:
        """How many messages their labels left out, by reason."""
        return {why.value: count for why, count in self._left_out.items()}

    def chunks(self) -> Iterator[workers.Chunk]:
        """Each message with its source."""
        return workers.chunks((os.fsencode(mail.source), mail.raw) for mail in self)

    def failed(self, error: SpamctlError) -> None:
        self._failures += 1
        if self._failures <= NAMED:
            warn(error)
        elif self._failures == NAMED + 1:
            warn(f"more than {NAMED} files cannot be read, and the others are not named")
        self.status = self.status or error.status
