"""`spamctl evaluate`: how well a method would do on labelled mail."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .config import Locations
from .options import utf8

PATH = click.Path(path_type=Path, readable=False, allow_dash=True)
PROTOCOLS = ("online", "split-online", "kfold", "split-batch", "holdout", "grid")
VARIANTS = ("raw", "tokenized", "obfuscated")


Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def many(*names: str, **options: Any) -> Decorator:
    return click.option(*names, multiple=True, **options)


def count(name: str, least: int, most: int = 2**62, **options: Any) -> Decorator:
    return click.option(name, type=click.IntRange(least, most), metavar="N", **options)


@click.command()
@click.argument("corpora", nargs=-1, type=PATH, metavar="[CORPUS]...")
@many("--ham", type=PATH, metavar="PATH", help="Mail that is all ham.")
@many("--spam", type=PATH, metavar="PATH", help="Mail that is all spam.")
@click.option("--label-header", metavar="NAME", help="The header that labels a CORPUS.")
@click.option("--labels", "label_file", type=PATH, metavar="FILE", help="Labels for a CORPUS.")
@click.option("--order", type=click.Choice(["file", "time", "random"]), help="Order of the mail.")
@click.option("--whole-period", is_flag=True, help="Keep mail from when only one class was kept.")
@count("--limit", 2, help="Use only the first N messages.")
@click.option("--shuffle-labels", is_flag=True, help="A control: (1-AUC)% should be near 50.")
@many("--method", "methods", metavar="M", help="A method, or bogofilter.")
@many("--set", "settings", type=utf8, metavar="[M.]NAME=VALUE", help="Set a parameter, or lambda.")
@many(
    "--sweep",
    "sweeps",
    type=utf8,
    metavar="[M.]NAME=V,V...",
    help="Run with each value of a parameter.",
)
@click.option("--preset", type=click.Choice(["paper"]), help="Run the methods as published.")
@many("--protocol", "protocols", type=click.Choice(PROTOCOLS), help="Default: the first four.")
@many("--variant", "variants", type=click.Choice(VARIANTS), help="Default: raw.")
@many(
    "--feedback",
    "regimes",
    type=utf8,
    metavar="REGIME",
    help="Which lessons come on-line; see above.",
)
@count("--folds", 2, help="Random folds (default: the corpus's own, or 10).")
@count("--skip", 0, default=0, help="Leave the first N messages out of on-line measures.")
@count("--seed", 0, default=0, help="Of all that is random (default 0).")
@count("--jobs", 1, 256, help="Worker processes (default: one for each core).")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.option("--scores", type=PATH, metavar="FILE", help="Write every score as CSV.")
@click.option("--report", type=PATH, metavar="FILE.html", help="Write a page of figures.")
@click.option("--report-text", is_flag=True, help="Quote the worst mistakes in the report.")
@click.pass_obj
def command(locations: Locations, /, **options: Any) -> None:
    """Measure how well a method does on labelled mail. The live state is not touched.

    \b
      spamctl evaluate --ham ~/Maildir --spam ~/Maildir/.Junk
      spamctl evaluate takeout.mbox --feedback people
      spamctl evaluate takeout.mbox --method fusion --method bogofilter --report report.html
      spamctl evaluate corpus.mbox --method hybrid --protocol kfold --sweep chi=0.5,4,20

    A CORPUS has labels of its own: mail with X-Label or X-Gmail-Labels headers, a TREC index, or
    a Ling-Spam or PU folder.

    A REGIME is one or more of these, joined by commas: people, nobody, full, errors,
    spam-reports, spam-only, none, traffic, delay=N, partial=SHARE, noise=SHARE, moved=SHARE,
    interleaved, ham-first, spam-first, imbalance=HAM:SPAM, start=N, start=N%.
    """
    from .study.run import Options, evaluate  # here, so that `spamctl --help` loads no numpy

    evaluate(Options(**options), locations.load())
