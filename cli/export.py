"""`spamctl export`."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from ..engine.errors import CannotCreateError
from ..engine.journal.exchange import export, salvage
from .config import Locations
from .progress import Progress
from .state import own_journal
from .summary import counted
from .terminal import warn


def to_standard_output(lines: Iterable[bytes]) -> None:
    """A file that the shell has made for it is closed to other users too."""
    descriptor = sys.stdout.fileno()
    status = os.fstat(descriptor)
    if stat.S_ISREG(status.st_mode) and status.st_mode & 0o077:
        with suppress(PermissionError):
            os.fchmod(descriptor, 0o600)
    sys.stdout.buffer.writelines(lines)


def to_file(path: Path, lines: Iterable[bytes]) -> None:
    """An earlier export stays until the new one is whole and on disk."""
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        with open(path, "wb") as stream:
            return stream.writelines(lines)
    path = path.resolve()
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(descriptor)
        return os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise


@click.command("export")
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--salvage", "damaged", is_flag=True, help="Rescue the lessons of a damaged journal.")
@click.pass_obj
def command(locations: Locations, file: Path | None, damaged: bool) -> None:
    """Write the whole journal to FILE or standard output, for `spamctl import`.

    It is safe while the daemon runs. An export holds people's mail: keep it private.

    \b
      spamctl export lessons.jsonl
      spamctl export | gzip > lessons.jsonl.gz
    """
    to_output = file is None or str(file) == "-"
    if to_output and sys.stdout.isatty():
        raise click.UsageError("name a file, or redirect standard output")
    lost: list[int] = []
    with own_journal(locations.load()) as journal, Progress("Exporting") as progress:
        lines = progress.track(salvage(journal, lost) if damaged else export(journal))
        if file is None or to_output:
            to_standard_output(lines)
        else:
            try:
                to_file(file, lines)
            except OSError as error:
                raise CannotCreateError(f"cannot write {file}: {error.strerror}") from None
    if lost:
        warn(f"{counted(len(lost), 'position')} of the journal could not be read")
