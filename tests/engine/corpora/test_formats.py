"""Each kind of file is read rightly or refused with its cause, wherever it lies."""

import bz2
import gzip
import io
import lzma
import random
import sys
import tarfile
import tracemalloc

import lz4.block
import pytest
import zstandard

from spamctl.engine.corpora import files, open_mail
from tests.support.mail import ham, mbox, spam, write_files

MESSAGES = [ham(0), spam(1), ham(2)]
POSTMARK = b"\1\1\1\1\n"


def dovecot_lz4(raw):
    pieces = (raw[at : at + 65_536] for at in range(0, len(raw), 65_536))
    blocks = (lz4.block.compress(piece, store_size=False) for piece in pieces)
    return b"Dovecot-LZ4\r\x2a\x9b\xc5\0\1\0\0" + b"".join(len(b).to_bytes(4) + b for b in blocks)


def two_zstd_frames(raw):
    return zstandard.compress(raw[:100]) + zstandard.compress(raw[100:])


def emlx(raw):
    return b'%-10d\n%s<?xml version="1.0"?>\n<plist><dict/></plist>\n' % (len(raw), raw)


def tar(raw):
    member, packed = tarfile.TarInfo("mail/1"), io.BytesIO()
    member.size = len(raw)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(member, io.BytesIO(raw))
    return packed.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, two_zstd_frames, dovecot_lz4]
NOT_MAIL = {
    "mail_crypt": b"CRYPTED\3\7\2\0\0\0\2" + bytes(range(256)),
    "binary": random.Random(1).randbytes(3000),
    "it is binary": gzip.compress(b"key: " + bytes(range(256))),
    "dbox": b"2 M1e C65e57f00\n\1\2N          00000000000001F4\n" + ham(),
    "Babyl": b"BABYL OPTIONS: -*- rmail -*-\nVersion: 5\n\x1f\x0c\n0, unseen,,\n" + ham(),
    "PDF": b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n",
    "Outlook": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + ham(),
    "archive": b"PK\3\4rest",
    "unpack it": tar(ham()),
    "UTF-16": ham().decode().encode("utf-16"),
    "its length": emlx(ham())[:200],
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(content, place="file", **options):
        """The messages and the refusals of a place. In a folder, good mail lies on both sides."""
        beside = {"maildir": "cur/{}", "folder": "m{}", "eml": "{}.eml", "index": "data/{}"}
        if place == "stdin":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
            path = None
        elif place in beside:
            names = [beside[place].format(n) for n in range(3)]
            path = write_files(tmp_path, dict(zip(names, (ham(7), content, ham(8)), strict=True)))
            if place == "index":
                (path / "index").write_text("".join(f"ham {name}\n" for name in names))
        else:
            path = write_files(tmp_path, {place: content}) / place
        refusals = []
        raws = [one.raw for one in open_mail(path, refusals.append, **options)]
        if place in beside:
            assert (raws.pop(0), raws.pop()) == (ham(7), ham(8))
        return raws, [str(one).replace(str(tmp_path), "") for one in refusals]

    return read


everywhere = pytest.mark.parametrize(
    "place", ["file", "stdin", "maildir", "folder", "eml", "index"]
)


@everywhere
@pytest.mark.parametrize("pack", [*PACKERS, emlx])
def test_a_packed_message_reads_as_the_plain_one(read, place, pack):
    raw = ham(body="a line\n" * 30_000)
    assert read(pack(raw), place) == ([raw], [])


@everywhere
@pytest.mark.parametrize("cause", NOT_MAIL)
def test_what_is_not_mail_is_refused_with_its_cause_and_the_rest_is_read(read, place, cause):
    raws, (refusal,) = read(NOT_MAIL[cause], place)
    assert not raws
    assert cause in refusal


@everywhere
def test_a_message_may_hold_any_bytes(read, place):
    raw = b"X-A: \0\xff\1\n" + spam(body="%PDF-\0\0\0\1\2\n\1\1\1\1\nBABYL OPTIONS:")
    assert read(raw, place, bare_text=False) == ([raw], [])


@pytest.mark.parametrize("pack", PACKERS)
def test_a_cut_compressed_message_is_refused(read, pack):
    raws, (refusal,) = read(pack(ham())[:-9], "maildir")
    assert not raws
    assert "cut short" in refusal


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress, dovecot_lz4])
def test_decompression_stops_at_the_limit(read, monkeypatch, pack):
    monkeypatch.setattr(files, "MESSAGE_BYTES", 1 << 20)
    bomb = pack(ham() + bytes(64 << 20))
    tracemalloc.start()
    _, (refusal,) = read(bomb, "maildir")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "over 1 MB" in refusal
    assert peak < 32 << 20


@pytest.mark.parametrize("text", [b"Buy now\n", b'{"a": 1}\n', b"<html>\n\nSubject: a\n", b"a,b\n"])
def test_text_without_a_header_can_be_classified_but_not_learned(read, text):
    assert read(text) == ([text], [])
    assert read(text, bare_text=False) == ([], ["/file is not mail: it has no header"])


@pytest.mark.parametrize("place", ["file", "stdin", "folder"])
@pytest.mark.parametrize(
    "content",
    [
        b"Saved mail\n\n" + mbox(MESSAGES),
        b"Folder: Junk\n============\n" + mbox(MESSAGES),
        b"".join(POSTMARK + raw + POSTMARK for raw in MESSAGES),
        b"".join(POSTMARK + mbox([raw])[:-1] + POSTMARK for raw in MESSAGES),
        zstandard.compress(mbox(MESSAGES)),
    ],
    ids=["title", "title like a field", "mmdf", "mmdf with envelopes", "zstd"],
)
def test_a_mailbox_reads_as_its_messages(read, place, content):
    assert read(content, place) == (MESSAGES, [])


def test_an_mbox_cut_anywhere_gives_its_whole_messages_and_no_fragment(read):
    first = mbox([spam(9)])
    for at in range(1, len(first) - 1):
        raws, refusals = read(first[at:] + mbox(MESSAGES), "cut.mbox")
        assert raws == MESSAGES, at
        assert refusals or at > first.index(b"Message-ID")


@pytest.mark.parametrize("cut_at", [b"ived: ", b"08:", b"\tby mx", b"rom: ", b"To: ", b"Date: "])
def test_an_mbox_of_any_name_is_split_when_its_first_header_is_cut(read, cut_at):
    first = spam(0, body="\0")
    raws, refusals = read(first[first.index(cut_at) :].replace(b"\0", b"") + mbox([first]), "Junk")
    assert (raws, len(refusals)) == ([first], 1)


@pytest.mark.parametrize("place", ["file", "stdin"])
@pytest.mark.parametrize("top", [b"", b"Return-Path: <>\n", b"delivered-to: a\n"])
def test_a_sender_cannot_make_a_message_pass_for_a_cut_mbox(read, place, top):
    raw = top + spam(body="See\n\n" + mbox(MESSAGES).decode()).replace(b"From: ", b"X-From: ", 1)
    assert read(raw, place, bare_text=False) == ([raw], [])


def test_an_mbox_cut_in_a_long_attachment_is_read_and_the_cut_is_named(read):
    assert read(b"QUJD\n" * 50_000 + mbox(MESSAGES)) == (
        MESSAGES,
        ["/file starts in the middle of a message, which is left out"],
    )
