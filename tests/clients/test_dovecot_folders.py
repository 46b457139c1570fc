"""Which moves teach what, in a real Dovecot whose hook only writes down how it was called."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count, pairwise

import pytest

from spamctl.engine.training.sweep import JUNK_FOLDERS
from tests.support import mail
from tests.support.accounts import MAIL_USER
from tests.support.dovecot import Dovecot
from tests.support.mta import public_folder, unavailable

USER = "ana@example.com"
PASSED = ["X-Spam-Status: No, score=1.0 required=5.0\n\ttests=none verdict=ham content=1.000"]
FLAGGED = ["X-Spam-Flag: YES", "X-Spam-Status: Yes, score=9.0 required=5.0 tests=A verdict=spam"]
OTHER_FILTER = ["X-Spam-Status: No, score=1.0 required=5.0 tests=NONE autolearn=no version=4.0.1"]
SHARED = {
    "2.3": "namespace shared {\nprefix = Team.\nseparator = .\nlocation = maildir:~/team\n}",
    "2.4": "namespace shared {\nprefix = Team.\nseparator = .\nmail_path = ~/team\n}",
}
NUMBERS = count()


class Mailbox:
    """One user's folders, named without the namespace's prefix."""

    def __init__(self, dovecot, prefix, calls):
        self.dovecot, self.imap = dovecot, dovecot.login(USER)
        self._prefix, self._calls = prefix, calls

    def full(self, name):
        return name if name == "INBOX" else self._prefix + name

    def message(self, headers):
        marker = f"marker {next(NUMBERS)}."
        return marker.encode(), mail.ham(headers=headers, body=marker)

    @contextmanager
    def watching(self):
        """Dovecot answers a move only when the hook has ended."""
        self._calls.write_text("")
        labels = []
        yield labels
        for call in self._calls.read_text().splitlines():
            command, *options = call.split()
            assert options == ["--quiet", f"--user={USER}"]
            labels.append(command.removeprefix("train-"))

    def taught(self, *path, by_upload=False):
        """The lessons of a message that is delivered to the first folder and moved along."""
        marker, raw = self.message(FLAGGED if path[0] == "Junk" else PASSED)
        move = self.imap.move_by_upload if by_upload else self.imap.move
        with self.watching() as labels:
            self.dovecot.deliver(USER, raw)
            for source, target in pairwise(path):
                move(self.full(source), self.full(target), marker)
        return labels


@pytest.fixture(scope="module", params=["", "INBOX."], ids=["no prefix", "prefix"])
def box(request, program):
    if os.geteuid():
        unavailable("only root can run Dovecot")
    folder = public_folder()
    calls, hook = folder / "calls", folder / "hook"
    calls.touch()
    calls.chmod(0o666)
    hook.write_text(f'cat >/dev/null; echo "$@" >>{calls}\n')
    with Dovecot(program, MAIL_USER, f"/bin/sh {hook}", request.param, extra=SHARED) as dovecot:
        yield Mailbox(dovecot, request.param, calls)
        assert "Error" not in dovecot.log
    shutil.rmtree(folder)


@pytest.mark.parametrize("by_upload", [False, True], ids=["move", "append"])
class TestMoves:
    def test_only_the_inbox_and_archives_teach_ham(self, box, by_upload):
        kept = ["INBOX", "Kept", "Archive"]
        others = ["Bin", "Trash", "Gelöschte Elemente", "Корзина", "ゴミ箱", "Later", "Junk.Old"]
        taught = {name: box.taught("Junk", name, by_upload=by_upload) for name in kept + others}
        assert taught == {name: ["ham"] * (name in kept) for name in taught}

    def test_every_junk_name_teaches_spam_and_is_undone_by_moving_back(self, box, by_upload):
        for name in (*JUNK_FOLDERS, "SPAM", "junk e-MAIL"):
            assert box.taught("INBOX", name, "INBOX", by_upload=by_upload) == ["spam", "ham"], name

    def test_a_move_between_junk_folders_teaches_nothing(self, box, by_upload):
        assert box.taught("Junk", "Spam", "Junk Email", "Junk", by_upload=by_upload) == []

    def test_sorting_good_mail_teaches_nothing(self, box, by_upload):
        path = ["INBOX", "Kept", "Archive", "Spam reports", "Not junk", "Bin"]
        assert box.taught(*path, by_upload=by_upload) == []


def test_a_move_to_the_inbox_teaches_only_from_junk(box):
    assert box.taught("INBOX", "Later", "INBOX") == []


def test_a_migration_teaches_nothing(box):
    elsewhere = "Received: from a by old.example.org with LMTP id 1; date"
    old_name = "Received: from a by mx.example.com with LMTP id 1; date"
    for headers in ([], [old_name, *OTHER_FILTER], [elsewhere, *PASSED], [elsewhere, *FLAGGED]):
        with box.watching() as labels:
            for name in ("Junk", "INBOX", "Kept"):
                box.imap.upload(box.full(name), box.message(headers)[1])
        assert labels == [], headers


def test_dovecot_lda_files_flagged_mail_and_its_mail_teaches_by_upload(box):
    for headers, source, target, label in (
        (FLAGGED, box.full("Junk"), "INBOX", "ham"),
        (PASSED, "INBOX", box.full("Junk"), "spam"),
    ):
        marker, raw = box.message(headers)
        with box.watching() as labels:
            box.dovecot.deliver_by_lda(USER, raw)
            box.imap.move_by_upload(source, target, marker)
        assert labels == [label]


def test_only_the_users_own_namespace_has_a_junk_folder(box):
    marked = [line.split()[-1].decode() for line in box.imap.list()[1] if b"\\Junk" in line]
    assert marked == [box.full("Junk")]


def test_the_hook_has_thirty_seconds(box, program):
    settings = subprocess.check_output([program("doveconf"), "-n", "-c", box.dovecot.config])
    assert b"sieve_pipe_exec_timeout = 30s" in settings
