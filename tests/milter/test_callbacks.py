"""The daemon over the milter protocol, with its default settings."""

import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import milter
import pytest

from spamctl.engine.filter import Filter
from tests.support import mail
from tests.support.daemon import GTUBE_MAIL, status_words
from tests.support.milter_client import Letter, packet, strings

RECEIVED = b"Received: from mail.example.org (mail.example.org [198.51.100.7]) by mx\n"


def content(reply):
    return status_words(reply.header("X-Spam-Status"))["content"]


@pytest.fixture(scope="module")
def expected(trained):
    """The content score that a message from the default client should get."""
    with Filter(trained) as spam_filter:
        yield lambda raw, received=RECEIVED: f"{spam_filter.classify(received + raw).score:.3f}"


def test_spam_is_flagged_in_spamassassins_forms_and_still_accepted(daemon):
    reply = daemon.check(mail.spam(1), ip="203.0.113.9")
    score = reply.header("X-Spam-Score")
    assert (reply.action, reply.quarantine, reply.changed) == ("accept", None, [])
    assert reply.header("X-Spam-Flag") == "YES"
    assert reply.header("X-Spam-Status").startswith(f"Yes, score={score} required=5.0 tests=")
    assert reply.header("X-Spam-Level") == "*" * int(float(content(reply)))


def test_ham_has_no_flag(daemon):
    reply = daemon.check(mail.ham(1))
    assert reply.header("X-Spam-Status").startswith("No, score=")
    assert reply.header("X-Spam-Flag") is None


def test_the_score_is_that_of_the_message_under_the_mtas_received_field(daemon, expected):
    raw = mail.spam(2, confusion=0.4)
    assert content(daemon.check(raw)) == expected(raw) != expected(raw, received=b"")


@pytest.mark.parametrize(
    ("ip", "name", "written"),
    [
        ("203.0.113.9", "[203.0.113.9]", "[203.0.113.9]"),
        ("203.0.113.9", "[203.0.113.9]", "claimed.example [203.0.113.9] (may be forged)"),
        ("2001:db8::9", "mx.example.net", "mx.example.net [IPv6:2001:db8:0:0:0:0:0:9]"),
    ],
)
def test_under_sendmail_it_is_that_of_sendmails_field(daemon, expected, ip, name, written):
    raw = mail.spam(2, confusion=0.4)
    reply = daemon.check(raw, ip=ip, name=name, helo="hi", known={"_": written})
    assert content(reply) == expected(raw, f"Received: from hi ({written}) by mx\n".encode())
    with daemon.client() as client:
        assert client.steps & milter.P_NODATA


def test_a_connection_that_pauses_and_so_changes_threads_keeps_its_message(daemon, expected):
    with daemon.client() as client:
        for step in (client.begin, lambda: client.send(mail.spam(3))):
            step()
            client.flush()
            time.sleep(0.02)  # libmilter takes back a thread that has waited 1 ms
            daemon.check(mail.ham(3))
        assert content(client.end()) == expected(mail.spam(3))


@pytest.mark.parametrize("name", ["_walk", "_fields", "_bytes", "_transfer"])
def test_no_kernel_that_runs_in_libmilters_threads_looks_up_its_thread_state(name):
    kernel = Path(import_module(f"spamctl.engine.message.{name}").__file__)
    assert b"PyGILState_Ensure" not in kernel.read_bytes()


def test_under_postfix_only_the_end_of_a_message_and_data_are_answered(daemon):
    daemon.check(mail.ham(1))
    unanswered = milter.P_NR_CONN | milter.P_NR_HELO | milter.P_NR_MAIL | milter.P_NR_RCPT
    unanswered |= milter.P_NR_HDR | milter.P_NR_BODY | milter.P_NR_EOH
    with daemon.client() as client:
        assert client.steps & unanswered == unanswered
        assert not client.steps & (milter.P_NOHDRS | milter.P_NODATA | milter.P_NR_DATA)


def test_an_mta_that_waits_for_every_reply_gets_the_same_verdict(daemon, expected):
    reply = daemon.check(mail.spam(3), offer=0x7F)
    assert content(reply) == expected(mail.spam(3))
    assert not reply.added[0][1].startswith(" ")


def test_verdicts_that_came_with_the_message_are_removed_last_first(daemon, expected):
    forged = ["X-Spam-Flag: NO", "x-spam-flag: no", "X-Spam-Report: ok", "X-Spamctl-Status: No"]
    reply = daemon.check(mail.spam(4, headers=[*forged, "X-Spammer: kept"]))
    assert sorted(reply.changed) == [
        ("x-spam-flag", 1, b""),
        ("x-spam-flag", 2, b""),
        ("x-spam-report", 1, b""),
        ("x-spamctl-status", 1, b""),
    ]
    assert [index for name, index, _ in reply.changed if name == "x-spam-flag"] == [2, 1]
    assert content(reply) == expected(mail.spam(4))


def test_a_flood_of_verdict_fields_shields_none_that_mail_rules_read(daemon):
    flood = [f"X-Spam-{n}: x" for n in range(3_000)] + ["X-Spam-Level: *"] * 3_000
    reply = daemon.check(mail.spam(5, headers=[*flood, "X-Spam-Flag: NO"]))
    assert ("x-spam-flag", 1, b"") in reply.changed
    assert len(reply.changed) == 1_000
    assert reply.header("X-Spamctl-Warning") == "over a limit: verdicts"


def test_each_message_of_a_connection_gets_its_own_verdict(daemon, expected):
    with daemon.client() as client:
        for raw, _ in mail.stream(10, confusion=0.3):
            assert content(client.check(raw)) == expected(raw)


@pytest.mark.parametrize("said", [True, False])
def test_an_aborted_message_leaves_nothing_behind(daemon, expected, said):
    with daemon.client() as client:
        client.begin(login="ana", recipients=["gone@example.com"])
        client.send(b"X-Spam-Flag: YES\n" + GTUBE_MAIL)
        if said:
            client.abort()
        reply = client.check(mail.ham(6))
    assert (content(reply), reply.changed) == (expected(mail.ham(6)), [])
    assert daemon.logged(reply.queue_id)["to"] == "<user@example.com>"


def test_a_connection_that_drops_or_talks_nonsense_harms_no_other(daemon):
    with daemon.client() as patient:
        patient.begin()
        for nonsense in (b"", b"\xff\xff\xff\xffL", packet(b"?"), packet(b"L", b"no end")):
            rude = daemon.client()
            rude.begin()
            rude.socket.sendall(nonsense)
            rude.drop()
        patient.send(GTUBE_MAIL)
        assert patient.end().header("X-Spam-Flag") == "YES"


def test_connections_at_once_never_swap_verdicts(daemon, expected):
    raws = [raw for raw, _ in mail.stream(200, confusion=0.3)]
    with ThreadPoolExecutor(25) as pool:
        assert [*map(content, pool.map(daemon.check, raws))] == [*map(expected, raws)]


@pytest.mark.parametrize("offer", [0x1FFFFF, 0x7F])
def test_bad_bytes_in_helo_name_and_envelope_lose_neither_verdict_nor_address(daemon, offer):
    reply = daemon.check(
        mail.spam(7), b"a\xff\r\n b@example.net", helo=b"he\xfflo", name=b"n\xc3", offer=offer
    )
    assert reply.header("X-Spam-Flag") == "YES"
    line = daemon.logged(reply.queue_id)
    assert (line["client"], line["helo"]) == ("n?[198.51.100.7]", "he?lo")
    assert line["from"] == r"<a\xff\x0d\x0a\x20b@example.net>"
    assert "Traceback" not in daemon.log


def test_bad_bytes_in_a_field_name_or_value_lose_no_verdict(daemon):
    letter = Letter(b"X-Value: \xff\xfe\n" + GTUBE_MAIL)
    letter.spaced += [packet(b"L", strings(name, " x")) for name in (b"N\xe4me", "X-Spam-Flag")]
    reply = daemon.check(letter)
    assert reply.header("X-Spam-Flag") == "YES"
    assert reply.changed == [("x-spam-flag", 1, b"")]


def test_bad_bytes_in_a_macro_are_read(daemon):
    reply = daemon.check(mail.spam(8), login=b"j\xf6rg")
    assert daemon.logged(reply.queue_id)["reason"] == "authenticated"


def test_all_other_decoding_in_the_daemon_stays_strict(daemon, expected):
    """The reader knows Windows-1252 by its failure to decode as UTF-8."""
    raw = mail.spam(9, body="caf# cr#me " * 20, confusion=0.4).replace(b"#", b"\xe9")
    assert content(daemon.check(raw)) == expected(raw)


@pytest.mark.parametrize("raw", [b"", b"\n", b"Subject: only\n", b"\nonly a body\n"])
def test_a_message_with_nothing_much_in_it_is_scored(daemon, expected, raw):
    assert content(daemon.check(raw)) == expected(raw)


def test_the_log_line_explains_the_verdict_without_the_text(daemon):
    raw = mail.spam(10, body="a private remark\nwinner prize cash")
    with daemon.client(ip="2001:db8::5") as client:
        reply = client.check(raw, recipients=[f"u{n}@example.com" for n in range(30)])
    line = daemon.logged(reply.queue_id)
    assert line["client"] == "mail.example.org[2001:db8::5]"
    assert (line["from"], line["nrcpt"]) == ("<sender@example.org>", "30")
    assert line["to"].startswith("<u0@example.com>,<u1@example.com>,")
    assert line["message-id"].encode() in raw
    assert line["content"] == line["score"] == content(reply)
    assert int(line["position"]) >= 600
    assert len(line["shares"].split(",")) > 1
    assert "private" not in daemon.log
