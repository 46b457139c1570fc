"""The daemon beside rspamd over the milter protocol, and behind Postfix beside no milter at all."""

import os
import re
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from spamctl.engine.filter import Filter
from spamctl.engine.models.registry import METHODS
from tests.support.daemon import Daemon, wait_for
from tests.support.milter_client import Letter
from tests.support.mta import crlf
from tests.support.postfix import Postfix

from . import peers
from .load import ask_milter, drive, meanwhile
from .measure import medians, megabytes, spamctl, table, train
from .workloads import write_classes

SECONDS = 6
LESSON_PAUSE = 0.05
COLUMNS = "messages/s", "× rspamd", "CPU ms", "× rspamd", "p50 ms", "p99 ms", "× rspamd"


@contextmanager
def daemon(folder, mboxes, method="fusion", path=None):
    config = f'[learning]\nmethod = "{method}"\n[milter]\nsocket_mode = "666"\n'
    running = Daemon(folder / method, config=config, path=path)
    train(running.state, *mboxes, "--config", running.config)
    with running:
        yield running, peers.Server(running.address, [running.process.pid])


def beside(load, peer):
    ratios = load.rate / peer.rate, load.cpu / peer.cpu, load.p99 / peer.p99
    return load.rate, ratios[0], load.cpu, ratios[1], load.p50, load.p99, ratios[2]


def milter(workload, folder, each_method=False):
    mboxes = write_classes(folder, workload.taught)
    letters = [Letter(raw) for raw, _ in workload.unseen[:5000:2]]

    def timed(server, connections=4):
        drive(server, ask_milter, letters, connections, 0.5)
        return drive(server, ask_milter, letters, connections, SECONDS)

    def while_taught(server, teach):
        lessons = iter(workload.unseen[1::2])
        with meanwhile(lambda: teach(*next(lessons)), LESSON_PAUSE):
            return timed(server)

    def rows(rspamd, running, ours):
        peer = {}
        for connections in (4, 32):
            peer[connections] = timed(rspamd, connections)
            yield "rspamd", connections, *beside(peer[connections], peer[connections])
            yield "spamctl", connections, *beside(timed(ours, connections), peer[connections])
        memory.extend(megabytes(server.pids) for server in (ours, rspamd))
        taught = while_taught(rspamd, rspamd.teach)
        yield "rspamd, being taught", 4, *beside(taught, taught)
        with Filter(running.state) as teacher:
            yield "spamctl, being taught", 4, *beside(while_taught(ours, teacher.train), taught)
        with meanwhile(lambda: spamctl(running.state, "rebuild"), 0.2):
            yield "spamctl, rebuilding", 4, *beside(timed(ours), peer[4])
        with peers.idle_milter() as floor:
            yield "pymilter doing nothing", 4, *beside(timed(floor), peer[4])
        for method in [name for name in METHODS if "-" not in name][1:] if each_method else ():
            with daemon(folder, mboxes, method) as (_, single):
                yield f"spamctl, `{method}`", 4, *beside(timed(single), peer[4])
        with peers.spamd(*write_classes(folder / "few", workload.taught[::4])) as spamd:
            raws = [raw for raw, _ in workload.unseen]
            yield "spamd", 4, *beside(drive(spamd, peers.ask_spamd, raws, 4, SECONDS), peer[4])

    memory = []
    with peers.rspamd(folder / "rspamd", workload.taught) as rspamd, daemon(folder, mboxes) as ours:
        table(f"Milter, {workload.name}", ("", "connections", *COLUMNS), rows(rspamd, *ours))
    print("\nMemory: spamctl {:.0f} MB, rspamd with its Redis {:.0f} MB.".format(*memory))


def send(port, data):
    """One SMTP session, pipelined, so that the client takes little of the processors."""
    with socket.create_connection(("127.0.0.1", port)) as connection:
        replies = connection.makefile("rb")
        envelope = b"MAIL FROM:<sender@example.org>\r\nRCPT TO:<user@example.com>\r\nDATA\r\n"
        for sent, awaited in (
            (b"", b"220 "),
            (b"EHLO mail.example.org\r\n", b"250 "),
            (envelope, b"354 "),
            (data, b"221 "),
        ):
            connection.sendall(sent)
            while not (line := replies.readline()).startswith(awaited):
                assert line.startswith(b"2"), line


def smtp(workload, folder):
    count = 1500 if len(workload.unseen) > 1500 else 200
    raws = [raw for raw, _ in workload.unseen[:: len(workload.unseen) // count][:count]]
    mails = [re.sub(rb"(?m)^\.", b"..", crlf(raw + b"\n")) + b".\r\nQUIT\r\n" for raw in raws]

    def seconds(milter_socket):
        with Postfix(milter_socket) as postfix, ThreadPoolExecutor(8) as pool:
            began = time.perf_counter()
            list(pool.map(lambda data: send(postfix.port, data), mails))
            wait_for(lambda: postfix.mailbox.exists() and len(os.listdir(postfix.mailbox)) == count)
            return time.perf_counter() - began

    # Unix sockets, as the package has it, in a folder that Postfix's user can reach.
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        os.chmod(sockets, 0o755)
        mboxes = write_classes(folder, workload.taught)
        with (
            daemon(folder, mboxes, path=f"{sockets}/spamctl") as (running, _),
            peers.idle_milter(f"{sockets}/idle"),
        ):
            milters = None, f"unix:{sockets}/idle", running.socket
            times = medians(3, *(partial(seconds, each) for each in milters))
    names = "no milter", "pymilter doing nothing", "spamctl"
    rows = [(name, count / s, times[0] / s) for name, s in zip(names, times, strict=True)]
    table(f"Through Postfix, {workload.name}", ("", "messages/s", "× no milter"), rows)
