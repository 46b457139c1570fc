"""The other filters, on loopback and with nothing that asks the network, and the floor."""

import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from tests.support.daemon import free_port, is_listening, wait_for
from tests.support.mta import public_folder

from .measure import cpu_seconds, run
from .workloads import ROOT

RSPAMD_ONLINE = """arc asn bimi dkim dkim_signing dmarc fuzzy_check greylist hfilter history_redis
    mid multimap mx_check neural once_received phishing ratelimit rbl replies reputation
    rspamd_update spf surbl url_redirector whitelist"""
IDLE_MILTER = """
import os, sys, milter
def ignore(*arguments): return milter.NOREPLY
def negotiate(context, options):
    options[1] &= (milter.P_NR_CONN | milter.P_NR_HELO | milter.P_NR_MAIL | milter.P_NORCPT
        | milter.P_NR_HDR | milter.P_NOEOH | milter.P_NR_BODY | milter.P_NOUNKNOWN
        | milter.P_NODATA)
    options[2:] = 0, 0
    return milter.CONTINUE
for step in "connect", "helo", "envfrom", "header", "body":
    getattr(milter, f"set_{step}_callback")(ignore)
milter.set_eom_callback(lambda context: milter.CONTINUE)
os.umask(0)
milter.setconn(sys.argv[1])
milter.register("idle", negotiate=negotiate)
milter.setbacklog(1024)
milter.main()
"""


@dataclass(frozen=True)
class Server:
    address: tuple
    pids: list
    teach: object = None  # takes (raw, is_spam)


@contextmanager
def started(*command, stop="terminate"):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet) as process:
        try:
            yield process.pid
        finally:
            getattr(process, stop)()


def until_quiet(pids):
    """Wait out start-up work, such as compiling patterns."""
    while True:
        before = cpu_seconds(pids)
        time.sleep(2)
        if cpu_seconds(pids) - before < 0.05:
            return


@contextmanager
def idle_milter(path=None):
    port = free_port()
    name = f"unix:{path}" if path else f"inet:{port}@127.0.0.1"
    with started(sys.executable, "-Pc", IDLE_MILTER, name, stop="kill") as pid:
        wait_for(lambda: os.path.exists(path) if path else is_listening(port))
        yield Server(path or ("127.0.0.1", port), [pid])


@contextmanager
def rspamd(folder, taught):
    """Two self-scanning proxy workers with local rules, and Bayes on a private Redis."""
    milter, controller = free_port(), free_port()
    compiled = ROOT / "build" / "rspamd"  # kept, since its patterns take a minute to compile
    settings = {f"{module}.conf": "enabled = false;" for module in RSPAMD_ONLINE.split()} | {
        "mime_types.conf": 'file = ["$CONFDIR/maps.d/mime_types.inc"];',
        "options.inc": 'filters = "chartable,regexp"; disable_monitoring = true;'
        f'dns {{ nameserver = ["127.0.0.1:{free_port()}"]; timeout = 0.01s; retransmits = 1; }}',
        "logging.inc": 'level = "notice";',
        "redis.conf": f'servers = "{folder}/redis.sock";',
        "worker-normal.inc": "enabled = false;",
        "worker-controller.inc": f'bind_socket = "127.0.0.1:{controller}";',
        "worker-proxy.inc": f'bind_socket = "127.0.0.1:{milter}"; count = 2;'
        'upstream "local" { default = yes; self_scan = yes; }',
    }
    for path in (folder / "override.d", compiled):
        path.mkdir(parents=True, exist_ok=True)
    for name, text in settings.items():
        (folder / "override.d" / name).write_text(text + "\n")
    places = {"LOCAL_CONFDIR": folder, "RUNDIR": folder, "LOGDIR": folder, "DBDIR": compiled}

    def teach(raw, spam):
        with closing(http.client.HTTPConnection("127.0.0.1", controller)) as connection:
            connection.request("POST", "/learnspam" if spam else "/learnham", raw)
            return connection.getresponse().status == 200

    with ExitStack() as stack:
        redis = ["--port", 0, "--unixsocket", folder / "redis.sock", "--dir", folder, "--save", ""]
        variables = [f"--var={name}={path}" for name, path in places.items()]
        pids = [stack.enter_context(started("redis-server", *redis))]
        pids.append(stack.enter_context(started("rspamd", "--no-fork", "--insecure", *variables)))
        wait_for(lambda: is_listening(milter) and is_listening(controller), "rspamd")
        wait_for(lambda: any(compiled.glob("*.hs")), "rspamd's patterns", 600)
        until_quiet(pids)
        assert sum(teach(raw, spam) for raw, spam in taught) > 400, "rspamd learned too little"
        yield Server(("127.0.0.1", milter), pids, teach)


@contextmanager
def spamd(ham, spam):
    """Two children with local rules and Bayes."""
    folder, port = public_folder(), free_port()
    options = [f"--cf=bayes_path {folder}/bayes", "--cf=bayes_auto_learn 0", "--local"]
    try:
        for flag, path in (("--ham", ham), ("--spam", spam)):
            run("sa-learn", *options, "-p", "/dev/null", flag, "--mbox", path)
        for path in (folder, *folder.iterdir()):
            shutil.chown(path, "nobody")
        options += [f"--listen=127.0.0.1:{port}", "--nouser-config", "--username=nobody"]
        options += ["--min-children=2", "--max-children=2", "--syslog=stderr"]
        with started("/usr/sbin/spamd", *options) as pid:
            wait_for(lambda: is_listening(port), "spamd")
            until_quiet([pid])
            yield Server(("127.0.0.1", port), [pid])
    finally:
        shutil.rmtree(folder)


def ask_spamd(address, raw):
    with socket.create_connection(address) as connection:
        connection.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(raw), raw))
        assert b"Spam: " in connection.makefile("rb").read()


def bogofilter(folder, *arguments):
    """Seconds. Without transactions, which is its fastest way."""
    folder.mkdir(exist_ok=True)
    command = "bogofilter", "-C", "--db-transaction=no", "-d", folder, "-M"
    return run(*command, *arguments, allowed=(0, 1, 2))


def train_bogofilter(folder, ham, spam):
    return bogofilter(folder, "-n", "-I", ham) + bogofilter(folder, "-s", "-I", spam)
