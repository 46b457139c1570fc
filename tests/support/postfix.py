"""A private Postfix on a loopback port. It never relays, and never asks the DNS.

with Postfix(daemon.socket) as postfix:
    postfix.deliver(raw).header("X-Spam-Status")
"""

import os
import re
import shutil
import subprocess

from spamctl.milter.endpoint import parse_endpoint
from spamctl.milter.mta import postfix_lines

from .daemon import is_listening, wait_for
from .mta import Mta, unavailable

MAIN = """\
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file = {folder}/mail.log
maillog_file_prefixes = {folder}
myhostname = mx.example.com
mydestination =
mynetworks = 127.0.0.0/8
inet_interfaces = 127.0.0.1
inet_protocols = all
default_transport = error
relay_transport = error
alias_maps =
alias_database =
smtpd_peername_lookup = no
smtpd_authorized_xclient_hosts = 127.0.0.0/8
smtpd_client_connection_count_limit = 0
local_header_rewrite_clients =
in_flow_delay = 0
message_size_limit = 0
virtual_mailbox_limit = 0
virtual_mailbox_domains = example.com
virtual_mailbox_base = {folder}/mail
virtual_mailbox_maps = static:box/
virtual_uid_maps = static:65534
virtual_gid_maps = static:65534
"""
MASTER = """\
127.0.0.1:{port} inet n - {chroot} - - smtpd
pickup unix n - {chroot} 60 1 pickup
cleanup unix n - {chroot} - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
showq unix n - n - - showq
error unix - - n - - error
retry unix - - n - - error
discard unix - - n - - discard
virtual unix - n n - - virtual
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


class Postfix(Mta):
    """`socket` is the daemon's, or None for no milter. `main` and `master` are further lines.

    For a Unix socket under chroot, start the daemon on `socket_path` and call `use` before `start`.
    """

    QUEUED = re.compile(r"queued as (\w+)")

    def __init__(self, socket=None, main="", master="", chroot=False):
        if not os.path.exists("/usr/sbin/postfix"):
            unavailable("Postfix is not installed")
        super().__init__()
        self.config = self.folder / "etc"
        self.queue = self.folder / "queue"
        self.socket_path = self.queue / "spamctl" / "spamctl.sock"
        for folder in (self.config, self.socket_path.parent, self.folder / "mail"):
            folder.mkdir(parents=True)
        shutil.chown(self.folder / "mail", 65534, 65534)
        shutil.chown(self.socket_path.parent, group="postfix")
        self.socket_path.parent.chmod(0o2750)
        services = MASTER.format(port=self.port, chroot="y" if chroot else "n")
        self.write(self.config / "master.cf", services + master)
        self._main = main
        self.use(socket)

    def use(self, socket, main=""):
        """Configure the milter with the lines that `spamctl milter` prints."""
        lines = postfix_lines(parse_endpoint(socket), str(self.queue)) if socket else []
        text = "\n".join([MAIN.format(folder=self.folder), *lines, self._main, main])
        settings = {line.split("=")[0].strip(): line for line in text.splitlines() if line}
        self.write(self.config / "main.cf", "\n".join(settings.values()) + "\n")

    def run(self, command, *arguments, input=None, check=True):
        """One of Postfix's programs, on this instance. Returns what it printed."""
        option = "-C" if command == "sendmail" else "-c"
        line = [f"/usr/sbin/{command}", option, self.config, *arguments]
        done = subprocess.run(line, input=input, capture_output=True, timeout=120)
        assert not (check and done.returncode), (done.stderr, self.log)
        return done.stdout.decode()

    def start(self):
        self.run("postfix", "start")
        wait_for(lambda: is_listening(self.port), lambda: self.log)
        return self

    def stop(self):
        self.run("postfix", "abort", check=False)

    def connect(self, helo="mail.example.org", ip=None, name="mail.example.org", login=None):
        """With `ip`, Postfix takes the session to be from that client."""
        smtp = super().connect(helo)
        if ip:
            address = f"IPV6:{ip}" if ":" in ip else ip
            claims = f"ADDR={address} NAME={name or '[UNAVAILABLE]'}"
            assert smtp.docmd("XCLIENT", claims + (f" LOGIN={login}" if login else ""))[0] == 220
            smtp.ehlo()
        return smtp

    def quarantined(self):
        return re.findall(r'"hold", "queue_id": "(\w+)"', self.run("postqueue", "-j"))

    def release(self, queue_id):
        self.run("postsuper", "-H", queue_id)
        self.run("postqueue", "-i", queue_id)
