"""A TREC index: lines of `ham PATH` or `spam PATH`, in delivery order.

Paths start from the index's folder. The TREC toolkit writes `Ham` or `Spam` for a message whose
label the filter is never told; that has a meaning only in an index that also has lower-case labels.
"""

import os
import re
from collections.abc import Iterator

from ..errors import DataError, NoInputError
from .files import read_message
from .mail import Found, Mail

INDEX = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:#.*\n\s*)*(?:ham|spam)[ \t]+\S+[ \t]*\r?$", re.I | re.M
)


def read_index(name: str, content: bytes) -> Iterator[Found]:
    folder = os.path.dirname(name)
    lines = content.decode("utf-8-sig", "surrogateescape").splitlines()
    marks_feedback = any(line.startswith(("ham", "spam")) for line in lines)
    for number, line in enumerate(lines, 1):
        words = line.strip().split(None, 1)
        if not words or words[0].startswith("#"):
            continue
        label = words[0].lower()
        if len(words) < 2 or label not in ("ham", "spam") or "\0" in line:
            raise DataError(f"{name}, line {number}: expected `ham PATH` or `spam PATH`")
        path = os.path.join(folder, words[1].replace("\\", "/"))
        withheld = marks_feedback and words[0].istitle()
        try:
            yield Mail(path, read_message(path), spam=label == "spam", feedback=not withheld)
        except (DataError, NoInputError) as error:
            yield error
