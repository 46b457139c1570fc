"""The configured state folder, opened as each command needs it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from ..engine.store.database import JournalError
from ..engine.store.folder import Folder
from ..engine.store.journal import Journal
from ..engine.store.spool import collect
from ..engine.store.workers import cores
from .config import Config
from .progress import Progress

if TYPE_CHECKING:
    from ..engine.filter import Filter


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


def current_filter(config: Config, *, guest: bool = False, brief: bool = True) -> "Filter":
    """Models that have taken in every lesson, with the journal closed again."""
    import logging

    from ..engine.filter import Filter

    logging.basicConfig(format="spamctl: %(message)s")
    settings = config.learning, config.scoring, config.store
    with (
        Filter(config.state, *settings, guest=guest, brief=brief, fork=cores() > 1) as spam_filter,
        Progress("Building models") as progress,
    ):
        spam_filter.refresh(progress.update)
    return spam_filter
