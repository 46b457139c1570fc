"""The installed bogofilter as a filter under test, with its default settings, in a scratch folder.

It is driven in the fastest way that gives exact results: one process for a thousand messages in
bulk, and on-line one process that both scores and learns. (A bulk process that learns as it goes
keeps using the message counts that it started with.)
"""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import UnavailableError
from ..verdict import SPAM_SCORE
from ..workers import CountStep
from .corpus import Corpus
from .filter_under_test import FilterUnderTest, LabelledIndex, ScoreAndReady
from .variants import is_obfuscated

SPAM_CUTOFF = 0.99
EDGE = 5e-17  # half of the last of the 16 places that it prints
BULK = 1_000
LETTERS = bytes.maketrans(b"0123456789", b"abcdefghij")
SAID_SPAM, FAILED = 0, 3  # exit statuses


def find_program() -> str:
    program = shutil.which("bogofilter")
    if program is None:
        raise UnavailableError("bogofilter is not installed, or not on PATH")
    return program


def version() -> str:
    printed = subprocess.run([find_program(), "-V"], capture_output=True, text=True).stdout
    return printed.partition("\n")[0].rpartition(" ")[2]


def as_answer(line: bytes) -> ScoreAndReady:
    """Its spamicity as ln odds, shifted so that its own cutoff falls on the score of spam."""
    try:
        spamicity = float(line.rpartition(b" ")[2])
    except ValueError:
        raise UnavailableError(f"bogofilter printed no score but {line[:80]!r}") from None
    odds = max(spamicity, EDGE) / max(1 - spamicity, EDGE)
    return SPAM_SCORE + math.log(odds / (SPAM_CUTOFF / (1 - SPAM_CUTOFF))), True


class Bogofilter(FilterUnderTest):
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        # It ignores numbers, and obfuscated mail has nothing else (section 3 of the paper).
        self._letters = LETTERS if is_obfuscated(corpus) else None
        self._scratch = tempfile.TemporaryDirectory(prefix="spamctl-bogofilter-")
        self._folder = Path(self._scratch.name)
        self._command = [find_program(), "-C", "-d", self._scratch.name, "--db-transaction=no"]
        self._run("-n", "-b", given=b"")  # it scores nothing until there is a word list

    def score(self, index: int) -> ScoreAndReady:
        return as_answer(self._run("-TT", given=self._raw(index)).stdout)

    def teach(self, index: int, spam: bool) -> None:
        self._run("-s" if spam else "-n", given=self._raw(index))

    def score_then_teach(self, index: int, spam: bool) -> ScoreAndReady:
        # -u learns by the verdict, and these cutoffs force that; the spamicity is not affected.
        raw = self._raw(index)
        done = self._run("-TT", "-u", "-o", "1e-15,0" if spam else "2,2", given=raw)
        if spam and done.returncode != SAID_SPAM:  # a spamicity of 0 is below any cutoff
            self._run("-Ns", given=raw)
        return as_answer(done.stdout)

    def score_all(self, indices: Sequence[int]) -> Iterator[ScoreAndReady]:
        for _, printed in self._in_bulk("-TT", indices):
            yield from map(as_answer, printed.splitlines())

    def teach_all(self, lessons: Sequence[LabelledIndex], count_step: CountStep) -> None:
        for flag, side in (("-n", False), ("-s", True)):  # its counts do not depend on order
            for count, _ in self._in_bulk(flag, [i for i, spam in lessons if spam == side]):
                for _ in range(count):
                    count_step()

    def size(self) -> int:
        return sum(path.stat().st_size for path in self._folder.glob("wordlist.*"))

    def close(self) -> None:
        self._scratch.cleanup()

    def _raw(self, index: int) -> bytes:
        return self._corpus.raw(index).translate(self._letters) or b"\n"

    def _in_bulk(self, flag: str, indices: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        for start in range(0, len(indices), BULK):
            names = []
            for number, index in enumerate(indices[start : start + BULK]):
                (self._folder / str(number)).write_bytes(self._raw(index))
                names.append(b"%d\n" % number)
            yield len(names), self._run(flag, "-b", given=b"".join(names)).stdout

    def _run(self, *flags: str, given: bytes) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run(
            [*self._command, *flags], input=given, capture_output=True, cwd=self._folder
        )
        if not 0 <= done.returncode < FAILED:
            cause = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
            raise UnavailableError(f"bogofilter failed: {cause}")
        return done
