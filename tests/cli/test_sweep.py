import json
import os
import time

from tests.support import mail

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
