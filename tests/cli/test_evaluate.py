import csv
import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser
from sklearn.metrics import roc_auc_score

from spamctl.cli import evaluate
from spamctl.cli.main import main
from spamctl.engine.evaluation import protocols, variants
from spamctl.engine.evaluation.methods import BOGOFILTER, method_names
from spamctl.engine.filter import Filter
from spamctl.engine.settings import Learning
from tests.support.mail import COMMAND, cli, ham, labelled_mbox, mbox, spam, stream

SAMPLE = Path(__file__).parents[2] / "etc/sample.mbox"
MAIL = stream(200, confusion=0.35)


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """run("--json", mail=…) is what the command prints; with `status`, what it complains of."""
    monkeypatch.chdir(tmp_path)
    Path("small.toml").write_text("[learning]\nmemory_mb = 16\n")

    def run(*options, mail=MAIL, status=0):
        Path("corpus").write_bytes(labelled_mbox(mail))
        words = [word for option in options for word in option.split()]
        arguments = ["--config=small.toml", "--state=live", "evaluate", "corpus", "--jobs=1"]
        assert main(arguments + words) == status
        printed = capsys.readouterr()
        assert not Path("live").exists()
        return printed.err if status else printed.out

    return run


def results(printed):
    return json.loads(printed)["results"]


def rows(printed):
    return list(csv.DictReader(printed.splitlines()))


def test_with_no_options_the_sample_gets_the_four_protocols_side_by_side():
    done = cli("evaluate", SAMPLE)
    assert (done.returncode, done.stderr) == (0, "")
    lines = [line.split() for line in done.stdout.splitlines()]
    at = lines.index(["method", "online", "split-online", "kfold", "split-batch"])
    assert lines[at + 1][0] == "fusion"
    assert all(float(area) < 5 for area in lines[at + 1][1::2])


def test_the_options_offer_what_the_engine_has():
    assert (evaluate.PROTOCOLS, evaluate.VARIANTS) == (protocols.PROTOCOLS, variants.VARIANTS)


def test_the_measures_follow_from_the_scores_file(run):
    found = results(run("--json --scores s.csv --method lr --method lr-batch --set min_lessons=1"))
    written = Path("s.csv").read_text()
    assert written.startswith("method,protocol,variant,index,label,score\n")
    assert len(found) == 8
    for result in found:
        key = result["method"], result["protocol"]
        own = [row for row in rows(written) if (row["method"], row["protocol"]) == key]
        labels, scores = [row["label"] == "spam" for row in own], [float(r["score"]) for r in own]
        measures = result["measures"]
        assert labels == [MAIL[int(row["index"])][1] for row in own]
        assert measures["one_minus_auc_percent"] == pytest.approx(
            100 - 100 * roc_auc_score(labels, scores)
        )
        flagged = [label for label, score in zip(labels, scores, strict=True) if score >= 5]
        assert measures["false_positives"] == flagged.count(False)
        assert measures["sm_percent"] == pytest.approx(100 - 100 * sum(flagged) / sum(labels))


def test_an_untrained_verdict_flags_nothing_but_its_score_counts(run):
    (result,) = results(run("--json --protocol online --set min_lessons=999", mail=stream(100)))
    assert (result["measures"]["sm_percent"], result["measures"]["untrained"]) == (100, 100)
    assert result["measures"]["one_minus_auc_percent"] < 5


# A run of spam, a repeat and a relabel, so that rebuilds fall due on the way.
EVENTFUL = [*stream(12), *((spam(n), True) for n in range(50, 75)), *stream(8, 80)]
EVENTFUL += [(ham(0), False), (ham(2), True), *stream(8, 90)]


@pytest.mark.parametrize("method", ["fusion", "dmc", "ppm", "hybrid", "svm-batch"])
def test_online_scores_are_those_of_a_live_filter_across_restarts(run, method):
    evaluated = rows(run(f"--protocol online --scores - --method {method}", mail=EVENTFUL))
    live = []
    for start in range(0, len(EVENTFUL), 7):
        with Filter("state", Learning(method, memory_mb=16)) as spam_filter:
            for raw, is_spam in EVENTFUL[start : start + 7]:
                live.append(spam_filter.classify(raw).score)
                spam_filter.train(raw, is_spam)
    assert [float(row["score"]) for row in evaluated] == live
    assert list(Path("state").rglob("*snap*"))


def test_online_scores_are_those_of_the_train_and_classify_commands(run, capsys):
    evaluated = rows(run("--protocol online --scores -", mail=EVENTFUL))
    spamctl, live = ["--config=small.toml", "--state=state"], []
    for raw, is_spam in EVENTFUL:
        Path("message").write_bytes(raw)
        main([*spamctl, "classify", "--json", "message"])
        live.append(json.loads(capsys.readouterr().out)["score"])
        main([*spamctl, "train-spam" if is_spam else "train-ham", "message"])
        capsys.readouterr()
    assert [float(row["score"]) for row in evaluated] == live


@pytest.mark.parametrize("method", method_names())
def test_shuffled_labels_leave_nothing_to_find(run, program, method):
    if method == BOGOFILTER:
        program(method)
    wanted = "online", "kfold", "split-online", "split-batch"
    options = [f"--protocol {name}" for name in wanted]
    found = results(run(f"--json --shuffle-labels --folds 3 --method {method}", *options))
    for result in found:
        ham, spam = result["measures"]["ham"], result["measures"]["spam"]
        error = 100 * ((ham + spam + 1) / (12 * ham * spam)) ** 0.5  # of Mann and Whitney's U
        assert result["measures"]["one_minus_auc_percent"] == pytest.approx(50, abs=4 * error)


def test_a_label_header_does_not_reach_the_model(run):
    alike = [(ham(n, headers=[f"X-Class: {('no', 'yes')[n % 2]}"]), False) for n in range(200)]
    (result,) = results(run("--json --label-header X-Class --protocol kfold", mail=alike))
    assert result["measures"]["one_minus_auc_percent"] > 30


def test_workers_change_no_score_and_a_seed_changes_the_folds(run):
    options = "--method lr --method ppm --variant raw --variant obfuscated --folds 2 --scores -"
    assert run(options) == run(options, "--jobs 2") != run(options, "--seed 1")


def test_a_sweep_equals_separate_runs(run):
    common = "--method lr-batch --protocol holdout --scores -"
    swept = rows(run(common, "--sweep c=0.01,5 --sweep lambda=1,99"))
    single = rows(run(common, "--set lr-batch.c=5 --set lambda=99"))
    assert len({row["score"] for row in swept if row["index"] == single[0]["index"]}) == 4
    assert [float(r["score"]) for r in swept if r["method"] == "lr-batch[c=5,cost_ratio=99]"] == (
        pytest.approx([float(row["score"]) for row in single])
    )


def test_a_sweep_of_chi_counts_nodes_and_runs_bayes_once(run):
    *trees, bayes = results(
        run("--json --protocol holdout --method tree --method nb --sweep chi=0,9000")
    )
    assert trees[0]["cost"]["nodes"] > trees[1]["cost"]["nodes"] == 1
    assert (len(trees), bayes["sweep"]) == (2, {})


def test_the_paper_preset_runs_its_methods_and_records_how(run):
    study = json.loads(run("--json --preset paper --protocol holdout --set memory_mb=16 --seed 3"))
    parameters = {result["method"]: result["parameters"] for result in study["results"]}
    assert set(parameters) - {BOGOFILTER} == {"dmc", "ppm", "lr", "svm"}
    assert (parameters["ppm"]["order"], parameters["lr"]["window"]) == (6, 10_000)
    assert (study["seed"], study["preset"], len(study["corpus"]["digest"])) == (3, "paper", 64)
    assert len(study["differences"]) == len(parameters) * (len(parameters) - 1) // 2


SECRET = "<script>alert(1)</script>zebra"
TELLING = [
    *MAIL,
    (spam(500, headers=[f"Subject: {SECRET}"], body=SECRET + " free cash" * 50), False),
]


def test_a_report_is_self_contained_and_quotes_no_mail(run):
    run("--report r.html --method lr-batch --protocol online --sweep lambda=1,9", mail=TELLING)
    text = Path("r.html").read_text()
    page = LexborHTMLParser(text)
    titles = {node.text().split(",")[0].split(":")[0] for node in page.css("figcaption, caption")}
    assert {"ROC curve", "Learning curve", "Score histogram", "Sweep of cost_ratio"} < titles
    assert {"Thresholds", "Worst mistakes"} < titles
    assert all(node.attributes["src"].startswith("data:") for node in page.css("[src]"))
    assert not page.css("script, link")
    assert 'ham flagged</td><td class="n">200<' in text
    assert not any(word in text for word in ("zebra", "example.", "corpus:"))


def test_quoted_mail_stays_text_in_a_real_browser(run, program, tmp_path):
    run("--report r.html --report-text --method lr-batch --protocol online", mail=TELLING)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    command = [program("chromium"), *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND", (tmp_path / "r.html").as_uri()]
    page = LexborHTMLParser(subprocess.run(command, capture_output=True, timeout=240).stdout)
    assert SECRET in [cell.text() for cell in page.css("td")]
    assert not page.css("script")


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--method eggs", os.EX_USAGE, "bogofilter"),
        ("--set eggs=1", os.EX_USAGE, "cost_ratio"),
        ("--set lambda", os.EX_USAGE, "NAME=VALUE"),
        ("--method ppm --sweep order=2,99", os.EX_USAGE, "order"),
        ("--feedback errors --protocol kfold", os.EX_USAGE, "online"),
        ("--feedback errors", os.EX_DATAERR, "start=N"),
        ("--skip 9999", os.EX_DATAERR, "--skip"),
        ("--scores corpus", os.EX_USAGE, "overwritten"),
        ("--report nowhere/r.html", os.EX_CANTCREAT, "nowhere"),
        ("missing.mbox", os.EX_NOINPUT, "missing.mbox"),
    ],
)
def test_a_bad_request_gets_one_line(run, options, status, cause):
    (line,) = run(options, status=status).splitlines()
    assert cause in line


def test_a_missing_bogofilter_is_named(run, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert "not installed" in run("--method bogofilter", status=os.EX_UNAVAILABLE)


def test_ham_and_spam_may_come_from_a_pipe_and_a_file(tmp_path):
    (tmp_path / "junk").write_bytes(mbox(raw for raw, is_spam in MAIL if is_spam))
    inbox = mbox(raw for raw, is_spam in MAIL if not is_spam)
    options = "--json", "--protocol=online"
    apart = cli("evaluate", "--ham=-", "--spam", tmp_path / "junk", *options, input=inbox)
    together = cli("evaluate", *options, input=labelled_mbox(MAIL))
    assert results(apart.stdout)[0]["measures"] == results(together.stdout)[0]["measures"]


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    impatient = "from spamctl.cli import progress; progress.PATIENCE = 0; " + COMMAND[2]
    command = [*COMMAND[:2], impatient, "evaluate", SAMPLE, "--protocol=online"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment) as child:
        os.close(theirs)
        shown = b""
        while b"Evaluating" not in shown:
            shown += os.read(ours, 4096)  # raises if the command ends without showing it
        assert b"Evaluating" not in child.stdout.read()
    os.close(ours)


def test_bogofilter_on_ling_spam_comes_out_as_published(corpus, program):
    program(BOGOFILTER)
    done = cli("evaluate", corpus("lingspam"), "--method=bogofilter", "--protocol=kfold", "--json")
    assert results(done.stdout)[0]["measures"]["one_minus_auc_percent"] == pytest.approx(0.04, 0.15)
