"""A private Sendmail on a loopback port, from the copy that packaging/unpack-sendmail leaves.

It never relays, and looks names up only in a hosts file of its own.
"""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from spamctl.milter.endpoint import parse_endpoint
from spamctl.milter.mta import sendmail_line

from .daemon import is_listening, wait_for
from .mta import Mta, public_folder, unavailable

UNPACKED = Path(__file__).resolve().parents[2] / "build" / "sendmail"
PROGRAM = UNPACKED / "usr/libexec/sendmail/sendmail"
MACROS = UNPACKED / "usr/share/sendmail/cf"

HOSTS = "127.0.0.1 localhost.example.com localhost\n127.0.0.9 mx.example.com\n"
MC = """\
include(`{macros}/m4/cf.m4')
OSTYPE(`linux')
define(`confDOMAIN_NAME', `mx.example.com')
define(`QUEUE_DIR', `{folder}/queue')
define(`confPID_FILE', `{folder}/sendmail.pid')
define(`confSERVICE_SWITCH_FILE', `{folder}/service.switch')
define(`confHOSTS_FILE', `{folder}/hosts')
define(`confDONT_PROBE_INTERFACES', `True')
define(`confDONT_BLAME_SENDMAIL', `RunProgramInUnsafeDirPath')
define(`confTO_IDENT', `0')
define(`confDEF_USER_ID', `65534:65534')
define(`confQUEUE_LA', `1000')
define(`confREFUSE_LA', `1000')
define(`confALLOW_BOGUS_HELO', `True')
undefine(`ALIAS_FILE')
undefine(`STATUS_FILE')
FEATURE(`nocanonify')
FEATURE(`accept_unresolvable_domains')
FEATURE(`no_default_msa')
DAEMON_OPTIONS(`Name=MTA, Addr=127.0.0.1, Port={port}')
{milter}
define(`_MAILER_local_')
define(`_MAILER_smtp_')
MAILER_DEFINITIONS
Mlocal, P={folder}/deliver, F=lsDFMn89, A=deliver $u
Mprog, P=/bin/false, F=lsDFM, A=false $u
Mesmtp, P=/bin/true, F=DFM, A=true $u
LOCAL_CONFIG
Cwexample.com
"""
DELIVER = """\
#!/bin/sh
cd {folder}/mail/box && name=$(mktemp XXXXXXXX) && cat >$name && mv $name new/
"""


class Sendmail(Mta):
    QUEUED = re.compile(r"(\w+) Message accepted")

    def __init__(self, socket=None):
        if not (PROGRAM.exists() and shutil.which("m4")):
            unavailable("Sendmail is not unpacked, or m4 is missing")
        super().__init__()
        self.config = self.folder / "sendmail.cf"
        # Sendmail refuses a socket below a folder that anyone can write to.
        self.socket_path = public_folder("/run") / "spamctl.sock"
        shutil.chown(self.socket_path.parent, 65534, 65534)
        self.process = None
        self.mailbox.mkdir(parents=True)
        for folder in (self.mailbox, self.mailbox.parent):
            shutil.chown(folder, 65534, 65534)
        (self.folder / "queue").mkdir(0o700)
        (self.folder / "hosts").write_text(HOSTS)
        (self.folder / "service.switch").write_text("hosts files\naliases files\n")
        (self.folder / "deliver").write_text(DELIVER.format(folder=self.folder))
        (self.folder / "deliver").chmod(0o755)
        wrapper = next(UNPACKED.glob("usr/lib/*/libnss_wrapper.so"))
        shutil.copy(wrapper, self.folder)  # the mailer inherits it, as another user
        self._environment = {
            "LD_LIBRARY_PATH": ":".join(map(str, UNPACKED.glob("**/lib/*-linux-*"))),
            "LD_PRELOAD": str(self.folder / wrapper.name),
            "NSS_WRAPPER_HOSTS": str(self.folder / "hosts"),
            "NSS_WRAPPER_HOSTNAME": "mx.example.com",
        }
        self.use(socket)

    def __exit__(self, *error):
        super().__exit__()
        shutil.rmtree(self.socket_path.parent)

    def use(self, socket):
        milter = sendmail_line(parse_endpoint(socket)) if socket else ""
        source = MC.format(macros=MACROS, folder=self.folder, port=self.port, milter=milter)
        command = ["m4", f"-D_CF_DIR_={MACROS}/"]
        made = subprocess.run(command, input=source.encode(), capture_output=True, check=True)
        self.config.write_bytes(made.stdout)

    def run(self, *arguments):
        command = [PROGRAM, "-C", self.config, *arguments]
        done = subprocess.run(command, env=self._environment, capture_output=True, timeout=120)
        return done.stdout.decode()

    def start(self):
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                [PROGRAM, "-C", self.config, "-bD"],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_for(lambda: is_listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def quarantined(self):
        return re.findall(r"^(\w{14})", self.run("-bp", "-qQ"), re.MULTILINE)

    def release(self, queue_id):
        self.run("-qQ", f"-qI{queue_id}", "-Q")
        self.run(f"-qI{queue_id}")
