"""Start, reload, stop and metrics."""

import os
import signal
import socket
import stat
import tempfile
import urllib.request

import psutil
import pytest

from tests.support import mail
from tests.support.daemon import GTUBE_MAIL, Daemon, free_port, patched, wait_for


def refusal(*arguments):
    done = mail.cli(*arguments)
    assert done.stderr.startswith("spamctl: ") and done.stderr.count("\n") == 1, done.stderr
    return done.returncode, done.stderr


def test_it_prints_the_lines_for_each_mta_in_that_mtas_spelling(daemon):
    port = daemon.address[1]
    output = daemon.output_file.read_text()
    assert f"smtpd_milters = {{ inet:127.0.0.1:{port}, default_action=accept," in output
    assert f"S=inet:{port}@127.0.0.1," in output


def test_a_tcp_socket_in_use_is_one_clear_line(daemon):
    status, text = refusal(*daemon.options, "milter", "--socket", daemon.socket)
    assert (status, "in use" in text) == (os.EX_UNAVAILABLE, True)


def test_a_live_unix_socket_is_never_taken_but_a_dead_one_is(start, trained, tmp_path):
    first = start(trained, path=tmp_path / "s")
    assert stat.S_IMODE(os.stat(first.address).st_mode) == 0o660
    assert refusal(*first.options, "milter", "--socket", first.socket)[0] == os.EX_UNAVAILABLE
    assert first.check(GTUBE_MAIL).header("X-Spam-Flag")
    first.kill()
    assert first.start().check(GTUBE_MAIL).header("X-Spam-Flag")
    assert first.stop() == 0
    assert not os.path.exists(first.address)


@pytest.mark.parametrize(
    ("socket_name", "state", "config", "status", "words"),
    [
        ("unix:{}/missing/s", "state", "", os.EX_CANTCREAT, "No such file"),
        ("unix:{}/config", "state", "", os.EX_CANTCREAT, "not a socket"),
        ("unix:{}/s", "config/state", "", os.EX_CANTCREAT, "state folder"),
        ("unix:{}/s", "state", 'milter.socket_group = "no-such"', os.EX_CANTCREAT, "socket_group"),
        ("8895", "state", "", os.EX_USAGE, "inet:PORT@HOST"),
        ("unix:{}/s", "state", "policy.rejcet = 9", os.EX_CONFIG, "rejcet"),
        ("unix:{}/s", "state", 'policy.allow_senders = ["a.test"]', os.EX_CONFIG, "forge From"),
    ],
)
def test_what_keeps_it_from_starting_is_one_clear_line(
    tmp_path, socket_name, state, config, status, words
):
    (tmp_path / "config").write_text(f'learning.method = "lr"\n{config}')
    options = ["--config", tmp_path / "config", "--state", tmp_path / state]
    found, text = refusal(*options, "milter", "--socket", socket_name.format(tmp_path))
    assert (found, words in text) == (status, True)
    assert (tmp_path / "config").is_file()


def test_a_reload_drops_no_connection_and_a_message_keeps_the_policy_it_began_under(configured):
    with configured().client() as client:
        client.begin()
        client.send(GTUBE_MAIL)
        configured("[policy]\nreject = 10")
        assert client.end().action == "accept"
        assert client.check(GTUBE_MAIL).action == "reject"


@pytest.mark.parametrize(
    "bad",
    [
        "[policy",
        "policy.reject = 'high'",
        "learning.method = 'magic'",
        "learning.rule_files = ['missing.cf']",
        "learning.rule_files = ['broken.cf']\nlearning.bundled_rules = false",
    ],
)
def test_a_bad_file_keeps_the_old_configuration(configured, bad):
    daemon = configured("[policy]\nreject = 10")
    (daemon.folder / "broken.cf").write_text("body BROKEN /(/\n")
    assert not daemon.reload(bad)
    assert daemon.check(GTUBE_MAIL).action == "reject"


def test_check_refuses_what_a_reload_would_and_opens_no_socket(daemon, tmp_path):
    arguments = ["--state", daemon.state, "milter", "--check", "--socket", daemon.socket]
    assert mail.cli(*arguments).returncode == 0
    (tmp_path / "config").write_text("learning.method = 'magic'")
    assert refusal("--config", tmp_path / "config", *arguments)[0] == os.EX_CONFIG


def test_an_edited_rule_file_takes_effect_at_a_reload(start, own_state, tmp_path):
    rules = tmp_path / "site.cf"
    rules.write_text("body FIRST /winner/\n")
    config = f'[learning]\nmethod = "nb"\nbundled_rules = false\nrule_files = ["{rules}"]'
    daemon = start(own_state, config)
    with daemon.client() as client:
        raw = mail.spam(1, body="winner")
        assert "tests=FIRST " in client.check(raw).header("X-Spam-Status")
        rules.write_text("body SECOND /winner/\n")
        assert daemon.reload()
        wait_for(lambda: "tests=SECOND " in client.check(raw).header("X-Spam-Status"))


def test_a_running_daemon_uses_a_new_lesson(start, own_state):
    daemon = start(own_state)
    raw = mail.spam(2, body="quarterly zeppelin maintenance " * 5, confusion=0.5)
    before = daemon.logged(daemon.check(raw).queue_id)
    assert mail.cli(*daemon.options, "train-spam", input=raw).returncode == 0

    def later():
        line = daemon.logged(daemon.check(raw).queue_id)
        return int(line["position"]) > int(before["position"]) and line

    assert float(wait_for(later)["content"]) > float(before["content"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_stop_lets_a_message_finish_and_waits_for_no_idle_connection(start, trained, number):
    daemon = start(trained)

    def turns_new_connections_away():
        try:
            daemon.client().close()
        except OSError:
            return True

    with daemon.client(), daemon.client() as busy:
        busy.begin()
        daemon.process.send_signal(number)
        wait_for(turns_new_connections_away)
        busy.send(GTUBE_MAIL)
        assert busy.end().header("X-Spam-Flag") == "YES"
        assert daemon.process.wait(60) == 0
    assert daemon.log.endswith(" stopped\n")


def test_it_tells_systemd_when_it_is_ready_and_needs_no_root():
    """It gives up root once its modules are loaded, as the checkout may be closed to others."""
    unprivileged = """
        import os, pathlib, sys, tempfile
        import spamctl.cli.group, spamctl.cli.main, spamctl.cli.milter, spamctl.milter.daemon
        import spamctl.milter.checks.correspondents
        from spamctl.engine.filter import Filter
        learning = spamctl.cli.config.read(pathlib.Path(sys.argv[2])).learning
        with tempfile.TemporaryDirectory() as scratch, Filter(scratch, learning) as warm:
            warm.follow()
            warm.classify(b"")
        if not os.geteuid():
            os.setgroups([]); os.setgid(65534); os.setuid(65534)
    """
    config = '[learning]\nmethod = "lr"\nbundled_rules = false'
    name = f"spamctl-test-{os.getpid()}"
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
    ):
        os.chmod(folder, 0o777)
        systemd.bind(f"\0{name}")
        systemd.settimeout(60)
        environment = os.environ | {"NOTIFY_SOCKET": f"@{name}", "JOURNAL_STREAM": "1:1"}
        options = {"path": f"{folder}/s", "command": patched(unprivileged), "env": environment}
        with Daemon(folder, config=config, **options) as daemon:
            assert systemd.recv(99) == b"READY=1"
            assert psutil.Process(daemon.process.pid).uids().effective != 0
            assert daemon.check(GTUBE_MAIL).header("X-Spam-Flag")
            assert daemon.reload()
            assert daemon.log.startswith("listening on")
        states = [systemd.recv(99).split()[0] for _ in range(3)]
    assert states == [b"RELOADING=1", b"READY=1", b"STOPPING=1"]


def test_metrics_are_served_on_loopback(start, trained):
    port = free_port()
    daemon = start(trained, f"[milter]\nmetrics_port = {port}")
    for raw in (GTUBE_MAIL, GTUBE_MAIL, mail.ham(1), b"X: y\n" * 1_100):
        daemon.check(raw)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    lines = opener.open(f"http://127.0.0.1:{port}/metrics").read().decode().splitlines()
    assert 'spamctl_messages_total{action="tag",verdict="spam"} 2.0' in lines
    assert 'spamctl_faults_total{reason="headers"} 1.0' in lines
    assert 'spamctl_lessons{label="ham"} 300.0' in lines
    assert "spamctl_decision_seconds_count 4.0" in lines
    connections = psutil.Process(daemon.process.pid).net_connections()
    assert {one.laddr.ip for one in connections} == {"127.0.0.1"}


def test_it_loads_no_dns_or_metrics_library_and_keeps_nothing_of_closed_connections(start, trained):
    report = """
        import gc, milter, signal, sys
        def report(*_):
            made, freed = milter.getdiag()
            kinds = "Session", "Transaction", "IncomingMessage"
            kept = sum(type(o).__name__ in kinds for o in gc.get_objects())
            loaded = {"dns", "spf", "dkim", "prometheus_client"} & set(sys.modules)
            print(f"open={made - freed} kept={kept} loaded={len(loaded)}", flush=True)
        signal.signal(signal.SIGUSR2, report)
        gc.disable()
    """
    daemon = start(trained, command=patched(report))
    for _ in range(20):
        daemon.check(mail.ham(1))
        dropped = daemon.client()
        dropped.begin()
        dropped.drop()

    def is_clean():
        daemon.process.send_signal(signal.SIGUSR2)
        return "open=0 kept=0 loaded=0" in daemon.output_file.read_text()

    wait_for(is_clean, lambda: daemon.output_file.read_text()[-99:], seconds=30)
