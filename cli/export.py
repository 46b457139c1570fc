"""`spamctl export`."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO

import click

from ..engine.errors import CannotCreateError, NoInputError
from ..engine.journal.exchange import export
from ..engine.journal.folder import Folder
from ..engine.journal.salvage import Salvage
from .config import Locations
from .progress import Progress
from .state import own_journal
from .terminal import warn

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def write(stream: IO[bytes], suffix: str, lines: Iterable[bytes]) -> None:
    """Compressed, if the file's name says so."""
    if (module := COMPRESSORS.get(suffix.lower())) is None:
        return stream.writelines(lines)
    with import_module(module).open(stream, "wb") as compressed:
        compressed.writelines(lines)
    return None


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
            return write(stream, path.suffix, lines)
    suffix, path = path.suffix, path.resolve()
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            write(file, suffix, lines)
            file.flush()
            os.fsync(descriptor)
        return os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise


def deliver(lines: Iterable[bytes], file: Path | None) -> None:
    with Progress("Exporting") as progress:
        if file is None:
            return to_standard_output(progress.track(lines))
        try:
            return to_file(file, progress.track(lines))
        except OSError as error:
            raise CannotCreateError(f"cannot write {file}: {error.strerror}") from None


@click.command("export")
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.option("--salvage", "damaged", is_flag=True, help="Rescue the lessons of a damaged journal.")
@click.pass_obj
def command(locations: Locations, file: Path | None, damaged: bool) -> None:
    """Write the whole journal to FILE or standard output, for `spamctl import`.

    It is safe while the daemon runs. An export holds people's mail: keep it private.
    A FILE that ends in .gz, .bz2 or .xz is compressed.

    \b
      spamctl export lessons.jsonl
      spamctl export lessons.jsonl.gz
    """
    to_output = file is None or str(file) == "-"
    if to_output and sys.stdout.isatty():
        raise click.UsageError("name a file, or redirect standard output")
    config, file = locations.load(), None if to_output else file
    if damaged:
        Folder(config.state).require_ours()
        salvage = Salvage(Folder(config.state), config.store.postgres)
        deliver(salvage.lines(), file)
        expected = "" if salvage.expected is None else f" of {salvage.expected:,}"
        warn(f"rescued {salvage.rescued:,}{expected} lessons")
        return
    with own_journal(config, must_exist=True) as journal:
        if not journal.exists:  # an empty export must not replace a good one
            raise NoInputError(f"there is no journal for {journal.folder.path}: nothing was taught")
        deliver(export(journal), file)
