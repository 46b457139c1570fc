"""The bounds for the whole daemon: on messages being read, and on connections."""

import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from spamctl.milter import capacity
from spamctl.milter.capacity import Capacity, Reservation
from tests.support import mail
from tests.support.daemon import GTUBE_MAIL, patched, wait_for

PADDING = (b"x" * 99 + b"\n") * 3_000
LARGE = GTUBE_MAIL + PADDING
ONE_PLACE = """
    from spamctl.milter import capacity
    capacity.PLACES, capacity.PATIENCE = {capacity.SMALL: 1}, %d
    grow_to = capacity.Reservation.grow_to
    def noted(self, size):
        if (allowed := grow_to(self, size)) and size > capacity.SMALL:
            print("placed", flush=True)
        return allowed
    capacity.Reservation.grow_to = noted
"""


def occupy(daemon):
    """A connection in the middle of a large message."""
    client = daemon.client()
    client.begin()
    client.send(LARGE)
    client.flush()
    wait_for(lambda: "placed" in daemon.output_file.read_text())
    return client


def test_places_are_counted_by_size_and_given_back_once(monkeypatch):
    monkeypatch.setattr(capacity, "PLACES", {10: 2, 100: 1})
    monkeypatch.setattr(capacity, "PATIENCE", 0)
    shared = Capacity()
    first, second, third = (Reservation(shared) for _ in range(3))
    assert first.grow_to(101)
    assert [second.grow_to(size) for size in (100, 101)] == [True, False]
    assert [third.grow_to(size) for size in (10, 11)] == [True, False]
    first.release()
    first.release()
    assert third.grow_to(101)
    assert not second.grow_to(101)


def test_a_message_that_gets_no_place_is_scored_on_its_start_and_small_mail_in_full(start, trained):
    daemon = start(trained, command=patched(ONE_PLACE % 0))
    with occupy(daemon):
        large, small = daemon.check(LARGE), daemon.check(GTUBE_MAIL)
        own = daemon.check(LARGE, login="ana")
    assert (large.action, large.header("X-Spam-Flag")) == ("accept", "YES")
    assert large.header("X-Spamctl-Warning") == "over a limit: memory"
    assert daemon.logged(large.queue_id)["limits"] == "memory"
    assert (small.header("X-Spam-Flag"), small.header("X-Spamctl-Warning")) == ("YES", None)
    assert (own.action, own.added) == ("accept", [])


@pytest.mark.parametrize("ending", ["end", "abort", "drop"])
def test_a_waiting_message_is_read_in_full_however_the_one_before_it_ends(start, trained, ending):
    daemon = start(trained, command=patched(ONE_PLACE % 25))
    with occupy(daemon) as first, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(daemon.check, mail.ham(1) + PADDING + GTUBE_MAIL)
        assert daemon.check(GTUBE_MAIL).header("X-Spam-Flag") == "YES"
        assert not waiting.done()
        getattr(first, ending)()
        if ending == "abort":
            first.flush()
        reply = waiting.result()
    assert "GTUBE" in reply.header("X-Spam-Status")
    assert reply.header("X-Spamctl-Warning") is None


def test_small_mail_is_scored_while_large_mail_keeps_its_scorers_busy(start, trained):
    stuck = """
        import os, threading
        from spamctl.engine.engine import Engine
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # so there are two scorers
        classify = Engine.classify
        def slow(self, message, *options):
            if len(message.text) > 100_000:
                os.write(1, b"stuck")
                threading.Event().wait()
            return classify(self, message, *options)
        Engine.classify = slow
    """
    daemon = start(trained, "[milter]\ndeadline = 2", command=patched(stuck))
    with ThreadPoolExecutor(3) as pool:
        pool.map(daemon.check, [LARGE] * 3)
        wait_for(lambda: daemon.output_file.read_text().count("stuck") == 2)
        assert daemon.check(mail.spam(1)).header("X-Spam-Flag") == "YES"


@pytest.fixture
def cramped(start, trained):
    return start(trained, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)))


def test_connections_past_the_bound_are_turned_away_and_logged(cramped):
    with ExitStack() as stack:
        clients = [stack.enter_context(cramped.client()) for _ in range(75)]
        with pytest.raises(ConnectionError):
            cramped.client()
        wait_for(lambda: "warning: 1 connections were turned away" in cramped.log)
        assert clients[0].check(GTUBE_MAIL).header("X-Spam-Flag") == "YES"


def test_running_out_of_descriptors_is_logged_once_and_passes(cramped):
    with ExitStack() as stack:
        for _ in range(110):  # they say nothing, so the daemon cannot turn them away
            stack.enter_context(socket.create_connection(cramped.address))
        wait_for(lambda: "error: no connection can be taken: Too many open files" in cramped.log)
    wait_for(lambda: "connections are taken again" in cramped.log)
    assert cramped.check(GTUBE_MAIL).header("X-Spam-Flag") == "YES"
    assert cramped.log.count("no connection can be taken") == 1
