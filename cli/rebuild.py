"""`spamctl rebuild`."""

import click

from ..engine.live.loader import Builder
from .config import Locations
from .state import built, own_journal


@click.command("rebuild")
@click.pass_obj
def command(locations: Locations) -> None:
    """Build the models afresh from the journal, on every server.

    It is seldom needed: rebuilds fall due by themselves.
    """
    config = locations.load()
    with own_journal(config) as journal:
        builder = Builder(journal, config.learning, config.scoring, copy=False)
        builder.new_engine()  # bad settings must not be recorded
        with journal.writing() as ledger:
            ledger.recipe = builder.recipe
            ledger.rebuild("on request")
    engine = built(config)
    print(f"rebuilt {config.learning.method} from {engine.ham:,} ham and {engine.spam:,} spam")
