"""`spamctl forget`."""

from pathlib import Path

import click

from ..engine.journal.records import Selection
from ..engine.live.erasure import erase
from ..engine.training.teacher import identities_of
from .config import Locations
from .inputs import Inputs, paths_argument
from .progress import Progress
from .selection import selection_options
from .state import collect_spool, own_journal
from .train import attached_option


@click.command("forget")
@paths_argument
@attached_option
@selection_options
@click.option("--inferred", is_flag=True, help="Only what self-training has learned and kept.")
@click.pass_obj
def command(
    locations: Locations,
    paths: tuple[Path, ...],
    attached: bool,
    user: str | None,
    since: float | None,
    until: float | None,
    inferred: bool,
) -> int:
    """Take lessons back and erase their text.

    Name the messages, or else a teacher or period; `spamctl lessons` shows what those select.

    \b
      spamctl forget message.eml
      spamctl forget --user ana@example.com --since 2d
      spamctl forget --inferred
    """
    selection = Selection(user, since, until)
    config = locations.load()
    with own_journal(config, must_exist=True) as journal:
        collect_spool(config, journal)  # a lesson that could not be appended must not be missed
        if selection != Selection() or inferred:
            if paths or attached:
                raise click.UsageError(
                    "name either messages, or --user, --since, --until and --inferred"
                )
            print(f"{erase(journal, selection, inferred):,} forgotten")
            return 0
        inputs = Inputs(paths)
        with Progress("Reading mail") as progress:
            identities = identities_of((mail.raw for mail in progress.track(inputs)), attached)
        if identities or not inputs.status:
            count = erase(journal, identities)
            print(f"{count:,} forgotten, {len(set(identities)) - count:,} not known")
        return inputs.status
