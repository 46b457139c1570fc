"""`spamctl rebuild`."""

import click

from .config import Locations
from .state import build_at_low_priority, filter_for


@click.command("rebuild")
@click.pass_obj
def command(locations: Locations) -> None:
    """Build the models afresh from the journal, on every server.

    It is seldom needed: rebuilds fall due by themselves. Like the daemon, it records [learning]
    and store.keep as the site's settings.
    """
    config = locations.load()
    with filter_for(config) as spam_filter:
        spam_filter.rebuild()
    engine = build_at_low_priority(config)
    print(f"rebuilt {config.learning.method} from {engine.ham:,} ham and {engine.spam:,} spam")
