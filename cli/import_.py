"""`spamctl import`."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import click

from ..engine.corpora.files import Read, opened, unpacked
from ..engine.errors import DataError
from ..engine.journal.exchange import parse
from ..engine.training.importing import import_
from .config import Locations
from .progress import Progress
from .state import collect_spool, journal_of
from .summary import summary_line
from .train import make_models_ready

BLOCK = 1 << 20
LINE_BYTES = 64 << 20  # several times the largest lesson


def lines(name: str, data: bytes, read: Read) -> Iterator[bytes]:
    while block := read(BLOCK):
        *whole, data = (data + block).split(b"\n")
        yield from whole
        if len(data) > LINE_BYTES:
            raise DataError(f"{name} has a line of over {LINE_BYTES >> 20} MB")
    yield from data.split(b"\n")


def lines_of(name: str, file: Path | None) -> Iterator[bytes]:
    if file is None:
        yield from lines(name, *unpacked(name, sys.stdin.buffer))
    else:
        with opened(str(file)) as source:
            yield from lines(name, *source)


@click.command("import")
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--replace", is_flag=True, help="Drop the journal's own lessons: restore the export.")
@click.pass_obj
def command(locations: Locations, file: Path | None, replace: bool) -> None:
    """Read an export from FILE or standard input: all of it, or nothing.

    Into an empty journal, or with --replace, it restores the same scores; otherwise it merges. It
    is safe while the daemon runs, and the file may be compressed.

    \b
      spamctl import lessons.jsonl
      spamctl import --replace last-night.jsonl.gz
    """
    config = locations.load()
    file = None if str(file) == "-" else file
    name = str(file or "standard input")
    with journal_of(config, replaces_lost=True) as journal, Progress("Importing") as progress:
        records = progress.track(parse(name, lines_of(name, file)))
        first = next(records)  # a file that is no export must not leave an empty journal behind
        journal.folder.require_ours(create=True)
        if replace:  # what is queued belongs to the time that is being undone
            collect_spool(config, journal)
        summary = import_(journal, chain([first], records), replace)
    print(summary_line(summary), flush=True)
    make_models_ready(config, summary)
