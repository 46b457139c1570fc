"""The mbox reader invents no bytes, and splits a file alike however much of it comes at a time."""

import io
import zlib

from spamctl.engine.corpora.mbox import OPENING, Mbox
from tests.support import mail

ENVELOPE = b"From a@example.org Mon Mar  4 08:00:00 2024\n"
WORDS = [
    *(b"\n" + ENVELOPE, b"\nFrom - \n", b"\n>From ", b"\r\n", b"\n\n", b"Content-Length: 9\n"),
    *(b"X-Mozilla-Status: 0008\n", b"X-Mozilla-Status2: 00200000\n", b"X-IMAP: 1\n"),
    *(b"Received: x\n", b" Mon Sep 17 00:00:00 2001\n", b"99999999999999999999", b"-1"),
]


def seeds():
    counted = ENVELOPE + b"Content-Length: 57\n\n" + ENVELOPE + b"Subject: in\n\n\n"
    return [mail.mbox([mail.ham(), mail.spam()]), counted * 2, b"From -\r\nA: b\r\n\r\nc\r\n" * 2]


def split(data, step):
    head = OPENING.match(data).end()
    rest = io.BytesIO(data[head:])
    return [found.raw for found in Mbox("fuzz", data[:head], lambda _: rest.read(step))]


def check(data):
    data = data if OPENING.match(data) else ENVELOPE + data
    messages = split(data, len(data))
    assert split(data, 1 + zlib.crc32(data) % 300) == messages
    at = 0
    for raw in messages:
        at = data.index(raw, at) + len(raw)
