"""`spamctl lessons`."""

import sys

import click

from ..engine.journal.records import Selection
from ..engine.live import erasure
from ..engine.training import review
from ..engine.training.review import Listed
from .config import Locations
from .selection import local_time, selection_options
from .state import own_journal
from .summary import summary_line
from .terminal import printable, printable_json
from .train import make_models_ready


def row(lesson: Listed) -> bytes:
    text = (
        f"{local_time(lesson.time)}  {lesson.label:<4}  {lesson.origin:<7}  {lesson.teacher:<20}"
        f"  {lesson.sender:<30.30}  {lesson.subject:.60}"
    )
    return printable(text.rstrip() + "  (personal)" * (lesson.standing == "personal")).encode()


@click.command("lessons")
@selection_options
@click.option("--held", is_flag=True, help="List those that wait, being over the daily limit.")
@click.option("--inferred", is_flag=True, help="List those inferred from the traffic.")
@click.option("--approve", is_flag=True, help="Learn the selected held lessons.")
@click.option("--discard", is_flag=True, help="Drop the selected held lessons.")
@click.option("--last", type=click.IntRange(0), default=0, metavar="N", help="Only the latest N.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each lesson.")
@click.pass_obj
def command(
    locations: Locations,
    user: str | None,
    since: float | None,
    until: float | None,
    held: bool,
    inferred: bool,
    approve: bool,
    discard: bool,
    last: int,
    as_json: bool,
) -> None:
    """List who taught what and when; decide on held lessons.

    \b
      spamctl lessons --last 20
      spamctl lessons --held --user ana@example.com
      spamctl lessons --approve --user ana@example.com
    """
    if approve + discard + bool(last or as_json or inferred) > 1:
        raise click.UsageError("--approve and --discard go only with --user, --since and --until")
    if held and inferred:
        raise click.UsageError("name either --held or --inferred")
    config, selection = locations.load(), Selection(user, since, until)
    with own_journal(config, must_exist=approve or discard) as journal:
        if approve:
            summary = review.approve(journal, selection)
            print(summary_line(summary), flush=True)
            make_models_ready(config, summary)
        elif discard:
            print(f"{erasure.discard(journal, selection):,} discarded")
        else:
            line = printable_json if as_json else row
            for lesson in review.listing(journal, selection, held, last, inferred):
                sys.stdout.buffer.write(line(lesson) + b"\n")
