"""The configured state folder, opened as each command needs it."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from ..engine.journal.database import JournalError
from ..engine.journal.folder import Folder
from ..engine.journal.journal import Journal
from ..engine.training.spool import collect
from ..engine.workers import cores
from .config import Config
from .progress import Progress

if TYPE_CHECKING:
    from ..engine.engine import Engine

method_option = click.option(
    "--method", metavar="M", help="Score with this method, not the configured one."
)


def journal_of(config: Config) -> closing[Journal]:
    """For a trainer, who may have to make do with the spool."""
    return closing(Journal(Folder(config.state), config.store))


@contextmanager
def own_journal(config: Config) -> Iterator[Journal]:
    """For the state's owner, with whatever was queued appended if it can be."""
    with journal_of(config) as journal:
        journal.folder.require_ours()
        with suppress(JournalError):
            collect(journal)
        yield journal


def engine_for(config: Config, method: str | None = None, *, brief: bool = True) -> "Engine":
    """Models that have taken in every lesson. Another method than the configured one is a guest."""
    import logging

    from ..engine.filter import Filter

    logging.basicConfig(format="spamctl: %(message)s")
    learning = config.learning
    if method and method != learning.method:
        learning = replace(learning, method=method, parameters={})
    options = {"guest": learning is not config.learning, "brief": brief, "fork": cores() > 1}
    with (
        Filter(config.state, learning, config.scoring, config.store, **options) as spam_filter,
        Progress("Building models") as progress,
    ):
        spam_filter.refresh(progress.update)
        return spam_filter.engine


def built(config: Config) -> "Engine":
    """As `engine_for`, for commands that cause a rebuild: the daemon's mail comes first."""
    os.nice(15)
    return engine_for(config)
