"""A damaged snapshot is refused. Damage that got past the checksum still crashes no kernel."""

import struct
import tempfile
from contextlib import closing, suppress
from functools import cache

import numpy as np

from spamctl.engine.engine import Engine
from spamctl.engine.journal.folder import Folder
from spamctl.engine.live import snapshot
from spamctl.engine.live.mark import Mark
from spamctl.engine.message import read
from spamctl.engine.models import registry
from spamctl.engine.models.base import Resources
from spamctl.engine.settings import Scoring
from tests.support import mail

WORDS = [b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\0\0\xc0\x7f", b"\0\0\0\0"]
METHODS = list(registry.METHODS)
RESOURCES = Resources(memory=16 << 20)
PATCH = struct.Struct("<BBH4s")  # which array, how, where, what
FOLDER = Folder(tempfile.mkdtemp(prefix="snapshots-", dir="."))
SMALL = {"first": memoryview(b"abcd" * 9), "empty": memoryview(b""), "last": memoryview(b"z")}


def seeds():
    return [bytes([n]) + PATCH.pack(n, 1, 2, WORDS[0]) for n in range(len(METHODS) + 1)]


def new_engine(method):
    return Engine(registry.create(method, {}, RESOURCES), Scoring())


@cache
def trained(method):
    """Each array, and the offsets of its words that are in use, where damage is sure to be met."""
    engine = new_engine(method)
    engine.learn_batch((read(raw), spam) for raw, spam in mail.stream(12, confusion=0.4))
    arrays = {name: bytes(array) for name, array in engine.state().items()}
    return {name: (data, words_in_use(data)) for name, data in arrays.items()}


def words_in_use(data):
    return (4 * np.flatnonzero(np.frombuffer(data, np.uint32, len(data) // 4))).tolist() or [0]


def damage(data, used, how, where, what):
    """Cut the array short, or overwrite a word in use, one near the start, or many in use."""
    if how == 255:
        del data[where:]
        return
    places = [[used[where * 7919 % len(used)]], [where % 64 * 4], used[where % 61 :: 61][:999]]
    for at in places[how % 3]:
        data[at : at + 4] = what[: len(data[at : at + 4])]


def check_file(patches):
    path = FOLDER.path / "snapshot"
    snapshot.write(FOLDER, path, "recipe", Mark("token", 1), SMALL)
    data = bytearray(path.read_bytes())
    for _, how, where, what in patches:
        at = len(data) - where % 200 if how & 1 else where
        data[max(at, 0) : max(at, 0) + (how >> 1 & 7)] = what[: how >> 4]
    path.write_bytes(data)
    for copy in (False, True):
        with suppress(OSError, ValueError), closing(snapshot.Snapshot(path)) as file:
            assert file.state(copy) == SMALL and file.label.recipe == "recipe"


def check_arrays(method, patches):
    # A block from malloc for each array, so that the sanitiser sees a step outside it.
    sound = trained(method)
    arrays = {name: bytearray(data) for name, (data, _) in sound.items()}
    for which, *patch in patches:
        name = list(arrays)[which % len(arrays)]
        damage(arrays[name], sound[name][1], *patch)
    engine = new_engine(method)
    # A ValueError is a kernel's refusal of what it found.
    with suppress(ValueError):
        engine.restore({name: memoryview(data) for name, data in arrays.items()})
        for raw, spam in mail.stream(2, confusion=0.4):
            assert isinstance(engine.classify(read(raw)).score, float)
            engine.learn(read(raw), not spam)
        engine.explain(read(mail.ham()))


def check(data):
    if not data:
        return
    usable = min((len(data) - 1) // PATCH.size, 16) * PATCH.size
    patches = list(PATCH.iter_unpack(data[1 : 1 + usable]))
    if (choice := data[0] % (len(METHODS) + 1)) == len(METHODS):
        check_file(patches)
    else:
        check_arrays(METHODS[choice], patches)
