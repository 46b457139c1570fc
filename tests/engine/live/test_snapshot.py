import random
from contextlib import closing

import pytest

from spamctl.engine.journal.folder import Folder
from spamctl.engine.live import snapshot
from spamctl.engine.live.mark import Mark

HOLE = 8 << 20
STATE = {
    "small": memoryview(b"abc"),
    "empty": memoryview(b""),
    "sparse": memoryview(b"start" + bytes(HOLE) + b"end"),
    "typed": memoryview(bytes(range(16))).cast("d"),
    "blank": memoryview(bytes(HOLE)),
}


@pytest.fixture
def path(tmp_path):
    snapshot.write(Folder(tmp_path), tmp_path / "m.snapshot", "recipe", Mark("token", 3), STATE)
    return tmp_path / "m.snapshot"


def load(path, copy):
    with closing(snapshot.Snapshot(path)) as file:
        return file.state(copy)


@pytest.mark.parametrize("copy", [False, True])
def test_arrays_come_back_writable_and_writing_leaves_the_file_alone(path, copy):
    load(path, copy)["sparse"][:5] = b"other"
    assert {k: bytes(v) for k, v in load(path, copy).items()} == {
        k: bytes(v) for k, v in STATE.items()
    }


def test_zeros_take_no_space_and_the_file_is_private(path):
    assert path.stat().st_blocks * 512 < HOLE / 4
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("copy", [False, True])
def test_a_changed_byte_is_noticed_in_data_holes_label_and_trailer(path, copy):
    size = path.stat().st_size
    rng = random.Random(1)
    for place in [1, 4097, HOLE // 2, size - HOLE // 2, *rng.sample(range(size - 180, size), 25)]:
        with open(path, "r+b", buffering=0) as file:
            file.seek(place)
            old = file.read(1)
            file.seek(place)
            file.write(bytes([old[0] ^ 1 << rng.randrange(8)]))
            with pytest.raises(ValueError):
                load(path, copy)
            file.seek(place)
            file.write(old)
    assert load(path, copy)["small"] == b"abc"


@pytest.mark.parametrize("size", [0, 10, 5_000, HOLE])
def test_a_file_cut_short_is_refused(path, size):
    with open(path, "r+b") as file:
        file.truncate(size)
    with pytest.raises(ValueError, match="cut short"):
        load(path, False)
