"""The PATH arguments of the commands that read mail. A bad path does not stop the others."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from ..engine import workers
from ..engine.corpora import Mail, open_mail
from ..engine.errors import DataError, NoInputError, SpamctlError
from .terminal import warn

paths_argument = click.argument(
    "paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path, readable=False)
)


class Inputs:
    """The messages of each path, or of standard input. `status` is that of the first failure."""

    def __init__(self, paths: Sequence[Path] = (), spam: bool | None = None) -> None:
        """With `spam`, the messages that a corpus's layout labels otherwise are left out."""
        self._unwanted = None if spam is None else not spam
        self.status = 0
        self._paths = [None if str(path) == "-" else path for path in paths] or [None]

    def __iter__(self) -> Iterator[Mail]:
        for path in self._paths:
            try:
                for mail in open_mail(path):
                    if mail.spam is None or mail.spam != self._unwanted:
                        yield mail
            except (NoInputError, DataError) as error:
                self.failed(error)

    def chunks(self) -> Iterator[workers.Chunk]:
        """Each message with its source."""
        return workers.chunks((os.fsencode(mail.source), mail.raw) for mail in self)

    def failed(self, error: SpamctlError) -> None:
        warn(error)
        self.status = self.status or error.status
