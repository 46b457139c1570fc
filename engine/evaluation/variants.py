"""The preprocessed versions of a corpus in section 5 of the paper.

Both keep just the words that batch LR and SVM take as features. As in Ling-Spam, a message becomes
a Subject and a body; the Subject holds the words of all its headers.
"""

import re
from collections import defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from ..message import read
from ..models.linear._words import WORD_BYTES
from ..models.linear.batch import decoded
from .corpus import Corpus, ScratchFile

VARIANTS = ("raw", "tokenized", "obfuscated")
SPACES = bytes(code if code in WORD_BYTES else 32 for code in range(256))
OBFUSCATED = re.compile(rb"Subject:[\d\s]*")


def variant(corpus: Corpus, name: str, count_step: Callable[[], None] = lambda: None) -> Corpus:
    if name == "raw":
        return corpus
    numbers: dict[bytes, bytes] = defaultdict(lambda: b"%d" % (len(numbers) + 1))

    def rewritten(text: bytes) -> bytes:
        words = text.translate(SPACES).split()
        return b" ".join(words if name == "tokenized" else map(numbers.__getitem__, words))

    scratch, messages = ScratchFile(), []
    for index, message in enumerate(corpus.messages):
        raw = b"Subject: %s\n\n%s\n" % tuple(map(rewritten, decoded(read(corpus.raw(index)))))
        messages.append(replace(message, span=scratch.add(raw)))
        count_step()
    return Corpus(scratch, messages, corpus.notes)


def is_obfuscated(corpus: Corpus) -> bool:
    """Whether its words are numbers, as in that variant and in the PU corpora."""
    return all(OBFUSCATED.fullmatch(corpus.raw(index)) for index in range(min(len(corpus), 20)))
