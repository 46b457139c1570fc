import gzip
import os

import pytest

from spamctl.engine.journal import exchange, schedule
from tests.support import mail
from tests.support.site import Site


def exported(site):
    with site.journal() as journal:
        return list(exchange.export(journal))


def test_a_journal_moves_between_databases_with_its_scores_and_history(
    any_site, tmp_path, monkeypatch
):
    monkeypatch.setattr(schedule, "RELABEL_WORK", 1)
    original = Site(tmp_path / "original", daily_limit=2)
    original.train(mail.stream(80))
    with original.filter() as spam_filter:
        spam_filter.forget(mail.ham(0))
    original.train(mail.stream(3, 200), user="ana")
    original.train([(mail.ham(2), True)])
    expected = original.scores()
    file = tmp_path / "lessons.jsonl"
    original.cli("export", file, umask=0)
    assert file.stat().st_mode & 0o077 == 0
    any_site.scores()
    assert "81 new, 1 relabelled" in any_site.cli("import", file).stdout
    assert any_site.scores() == expected
    assert exported(any_site) == exported(original)
    assert any_site.status()["held"] == {"ana": 1}


def test_importing_into_other_lessons_merges_and_twice_changes_nothing(any_site, tmp_path):
    other = Site(tmp_path / "other")
    other.train(mail.stream(6))
    any_site.train([(mail.ham(0), True), (mail.ham(100), False)])
    packed = gzip.compress(b"".join(exported(other)).replace(b"\n", b"\r\n\r\n"))
    said = any_site.cli("import", input=packed).stdout
    assert said.startswith("5 new, 0 relabelled, 0 already known, 1 skipped")
    head = any_site.head()
    assert any_site.cli("import", input=packed).stdout.startswith("0 new")
    assert (any_site.head(), any_site.counts()) == (head, (3, 4))


def test_an_export_is_of_one_moment_while_training_goes_on(any_site):
    any_site.train(mail.stream(100))
    before = exported(any_site)
    with any_site.journal() as journal:
        lines = exchange.export(journal)
        first = [next(lines), next(lines)]
        assert any_site.train([(mail.ham(98), True)]) == {"relabelled": 1}
        assert [*first, *lines] == before


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: lines[:2] + lines[3:], "added or lost"),
        (lambda lines: [*lines[:3], b'{"type": "lesson"}\n'], "line 4"),
        (lambda lines: [lines[0].replace(b"1", b"2"), *lines[1:]], "format 2"),
        (lambda lines: [mail.ham(1)], "not written by spamctl export"),
    ],
)
def test_a_bad_file_imports_nothing(site, tmp_path, damage, complaint):
    other = Site(tmp_path / "other")
    other.train(mail.stream(4))
    done = site.cli("import", input=b"".join(damage(exported(other))), status=os.EX_DATAERR)
    assert complaint in done.stderr
    assert site.head().position == 0
