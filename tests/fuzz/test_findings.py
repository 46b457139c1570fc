"""Inputs that fuzzing has found, reduced."""

import pytest

from tests.fuzz import mime

MULTIPART = b'Content-Type: multipart/mixed; boundary="b"\n'


@pytest.mark.parametrize("raw", [mime.NESTED, MULTIPART + b"\n--b\n" + MULTIPART + b"--b\n"])
def test_it_reads_alike_whole_in_chunks_and_stored(raw):
    mime.check(raw)
