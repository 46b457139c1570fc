import gzip
import subprocess
import sys

import pytest

from spamctl.engine.corpora import open_mail
from spamctl.engine.errors import DataError, NoInputError
from tests.support.mail import ham, mbox, spam, write_files


def raws(path):
    return [mail.raw for mail in open_mail(path)]


def test_a_maildir_gives_its_own_mail_in_delivery_order(tmp_path):
    files = {
        "new/999.M1.host": ham(0),
        "cur/1000.M1.host:2,S": ham(1),
        "cur/1001.M1.host:2,SZ": gzip.compress(ham(2)),
        "tmp/1002.M1.host": ham(3),
        "dovecot.index": b"\7\3\0\0",
        "dovecot-uidlist": b"3 V1 N4\n",
        ".Junk/cur/1003.M1.host": spam(),
    }
    assert raws(write_files(tmp_path, files)) == [ham(0), ham(1), ham(2)]


def test_an_mh_folder_is_read_by_number_without_deleted_mail_or_subfolders(tmp_path):
    files = {"10": ham(1), "9": ham(0), ",3": ham(2), ".mh_sequences": b"cur: 9", "junk/1": spam()}
    assert raws(write_files(tmp_path, files)) == [ham(0), ham(1)]


def test_a_folder_gives_its_messages_and_mboxes_and_nothing_else(tmp_path):
    files = {
        "a.eml": ham(0),
        "b/2024": mbox([ham(1), ham(2)]),
        "b/Inbox.msf": b"// <!-- <mdb:mork:z v=1.4/> -->",
        "c.txt": ham(3),
        "notes.txt": b"Note: not mail\n",
        "dovecot.index.log": b"\1\3\0",
        "empty.eml": b"",
    }
    write_files(tmp_path, files)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert raws(tmp_path) == [ham(n) for n in range(4)]


@pytest.mark.parametrize("named", ["", "full", "full/index"])
def test_a_trec_index_gives_order_labels_and_withheld_feedback(tmp_path, named):
    index = b"\xef\xbb\xbfspam ../data/2\r\n\r\nHam ../data/1\r\n"
    write_files(tmp_path, {"full/index": index, "data/1": ham(), "data/2": spam()})
    found = [(mail.raw, mail.spam, mail.feedback) for mail in open_mail(tmp_path / named)]
    assert found == [(spam(), True, True), (ham(), False, False)]


def test_a_bad_index_names_the_line_or_the_missing_file(tmp_path):
    write_files(tmp_path, {"1": ham(), "bad": b"ham 1\neggs 1\n", "short": b"ham 1\nspam 2\n"})
    with pytest.raises(DataError, match="line 2"):
        raws(tmp_path / "bad")
    with pytest.raises(NoInputError, match="/2: No such file"):
        raws(tmp_path / "short")


@pytest.mark.parametrize("named", ["", "bare"])
def test_ling_spam_and_pu_layouts_give_labels_and_folds(tmp_path, named):
    files = {
        f"bare/part{part}/{name}.txt": b"Subject: 1\n\n2\n"
        for part in range(1, 11)
        for name in ("1legit1", "2spmsg1")
    }
    write_files(tmp_path, {**files, "bare/unused/3spmsg1.txt": b"Subject: 3\n", "readme": b"Hi"})
    found = [(mail.fold, mail.spam) for mail in open_mail(tmp_path / named)]
    assert found == [(fold, label) for fold in range(10) for label in (False, True)]


def test_several_versions_of_a_corpus_are_not_mixed(tmp_path):
    write_files(tmp_path, {f"{name}/part10/spmsg1.txt": spam() for name in ("bare", "lemm")})
    with pytest.raises(DataError, match="bare, lemm"):
        raws(tmp_path)


@pytest.mark.parametrize("content", [b"", b"\r\n \n"])
def test_an_empty_file_is_refused(tmp_path, content):
    with pytest.raises(DataError, match="holds no mail"):
        raws(write_files(tmp_path, {"file": content}) / "file")


def test_a_large_message_is_read_whole(tmp_path):
    raw = ham(body="line\n" * 100_000)
    write_files(tmp_path, {"cur/1": raw})
    assert raws(tmp_path) == raws(tmp_path / "cur/1") == [raw]


def test_reading_and_progress_load_no_heavy_library():
    code = (
        "import sys, spamctl.engine.corpora, spamctl.cli.progress, spamctl.cli.evaluate;"
        "print({'numpy', 'rich', 'lz4', 'zstandard'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"
