"""The public samples, which lie beside the checkout."""

import json
import tarfile

from spamctl.engine.message import read
from tests.support.mail import cli

READ_OTHERWISE = {
    "rfc/000.eml": "it takes an image and a sound whose base-64 is bad for text; we drop them",
    "legacy/026.eml": "it leaves a uuencoded text undecoded",
    "legacy/052.eml": "it turns unlabelled Latin-1 into U+FFFD; we read it as Windows-1252",
}


def test_awkward_mail_decodes_to_the_expected_phrases(shared):
    folder = shared / "mime" / "awkward"
    for name, phrases in json.loads((folder / "expected.json").read_text()).items():
        decoded = cli("decode", folder / name).stdout
        assert [phrase for phrase in phrases if phrase not in decoded] == [], name


def recorded_texts(reading):
    for part in reading["parts"]:
        if isinstance(part["body"], dict):
            ((kind, body),) = part["body"].items()
            if kind == "Message":
                yield from recorded_texts(body)
            elif kind in ("Text", "Html"):
                yield body


def test_public_samples_hold_the_text_that_another_parser_recorded(shared):
    with tarfile.open(shared / "mime" / "public-samples.tar.xz") as archive:
        files = {item.name: archive.extractfile(item).read() for item in archive if item.isfile()}
    names = [name for name in files if name.endswith(".eml")]
    differing = set()
    for name in names:
        ours = "".join(b"".join(part.source for part in read(files[name]).parts).decode().split())
        for text in recorded_texts(json.loads(files[name.removesuffix("eml") + "json"])):
            if "".join(text.split()) not in ours:
                differing.add(name)
    assert len(names) > 80
    assert differing == set(READ_OTHERWISE)
