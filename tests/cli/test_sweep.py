import gzip
import json
import os
import re
import time

from spamctl.engine.training.sweep import HAM_FOLDERS, JUNK_FOLDERS
from tests.support import mail
from tests.support.dovecot import SHIPPED

FLAGGED = ["X-Spam-Status: Yes, score=9.0"]


def test_only_what_a_person_has_read_and_placed_is_learned(site, tmp_path):
    maildir = tmp_path / "example.com" / "ana" / "Maildir"

    def put(folder, name, flags, raw):
        (maildir / folder / "cur").mkdir(parents=True, exist_ok=True)
        path = maildir / folder / "cur" / f"{name}:2,{flags}"
        path.write_bytes(raw.replace(b"Subject: ", f"Subject: {name} ".encode()))
        return path

    put("", "kept", "S", mail.ham(1))
    put(".Archive", "archived", "RS", mail.ham(2))
    put("", "rescued", "RS", mail.ham(3, headers=FLAGGED))
    put(".Junk", "junked", "S", mail.spam(1))
    put("", "junked", "S", mail.spam(1))
    put("", "unread", "", mail.spam(2))
    put(".Junk", "unread", "", mail.spam(3))
    put(".Junk", "filed", "S", mail.spam(4, headers=FLAGGED))
    put("", "flagged", "S", mail.spam(5, headers=FLAGGED))
    put("", "deleted", "ST", mail.spam(6))
    put(".Trash", "trashed", "S", mail.spam(7))
    os.utime(put("", "old", "S", mail.ham(4)), (0, time.time() - 8 * 86_400))
    (maildir / "cur" / "link:2,S").symlink_to(put(".Sent", "linked", "S", mail.ham(5)))
    site.train([(put("", "taught", "S", mail.spam(8)).read_bytes(), True)])

    said = site.cli("sweep", maildir).stdout
    assert "2 skipped (the filter flagged it), 2 skipped (nobody read it)" in said
    lessons = map(
        json.loads, site.cli("lessons", "--json", "--user=ana@example.com").stdout.splitlines()
    )
    assert {one["subject"].split()[0]: one["label"] for one in lessons} == {
        "kept": "ham",
        "archived": "ham",
        "rescued": "ham",
        "junked": "spam",
    }
    head = site.head()
    done = site.cli("sweep", tmp_path / "missing", maildir, status=os.EX_NOINPUT)
    assert done.stdout.startswith("0 new, 0 relabelled, 4 already known")
    assert site.head() == head


def test_the_sweep_knows_the_folders_that_the_sieve_script_does():
    lists = dict(
        re.findall(r'set "(\w+)_folders" "([^"]*)"', (SHIPPED / "learn.sieve").read_text())
    )
    names = {kind: tuple(re.findall(r"\|([^|\n]+)(?=\|)", text)) for kind, text in lists.items()}
    assert names == {"ham": HAM_FOLDERS, "junk": JUNK_FOLDERS}


def test_folders_are_found_in_any_case_script_or_prefix(site, tmp_path):
    junk = [".SPAM", ".INBOX.Junk Email", ".&BCEEPwQwBDw-", ".Courrier ind&AOk-sirable", "Junk"]
    folders = ["", ".INBOX.archive", *junk, ".Not spam", ".Junk.Old"]
    files = {f"./{name}/cur/1:2,S": mail.ham(n) for n, name in enumerate(folders)}
    site.cli("sweep", mail.write_files(tmp_path / "ana", files))
    assert site.counts() == (2, len(junk))


def test_compressed_mail_is_learned_and_ciphertext_is_named_once(site, tmp_path):
    files = {
        "cur/1:2,S": gzip.compress(mail.ham(1)),
        ".Junk/cur/2:2,S": b"CRYPTED\3\7\2" + bytes(range(200)),
        ".Junk/cur/3:2,S": gzip.compress(mail.spam(1)),
    }
    done = site.cli("sweep", mail.write_files(tmp_path / "ana", files), status=os.EX_DATAERR)
    assert done.stderr.count("2:2,S is encrypted") == 1
    assert site.train([(mail.ham(1), False), (mail.spam(1), True)]) == {"known": 2}
