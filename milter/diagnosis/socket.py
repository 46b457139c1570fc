"""Whether a milter answers on the socket, and who else can reach it."""

import grp
import os
import pwd
import shlex
import stat
import struct
from collections.abc import Iterator
from pathlib import Path

from ..endpoint import Endpoint
from ..networks import parse_address
from ..protocols.listener import socket_for
from .finding import Finding, Topic

SOCKET, PERMISSIONS = Topic("socket"), Topic("permissions")
PATIENCE = 5.0
# An offer of version 6 of the protocol, with every action and step.
GREETING = struct.pack(">IcIII", 13, b"O", 6, 0x1FF, 0x1FFFFF)
QUIT = struct.pack(">Ic", 1, b"Q")


def examine(endpoint: Endpoint) -> Iterator[Finding]:
    yield greet(endpoint)
    if endpoint.host and not ((address := parse_address(endpoint.host)) and address.is_loopback):
        yield SOCKET.warning(
            f"other hosts can reach {endpoint}, and the milter protocol has no authentication",
            "listen on 127.0.0.1 or a Unix socket, or let only the MTA through the firewall",
        )


def greet(endpoint: Endpoint) -> Finding:
    probe, address = socket_for(endpoint)
    try:
        with probe:
            probe.settimeout(PATIENCE)
            probe.connect(address)
            probe.sendall(GREETING)
            if probe.recv(1024)[4:5] != b"O":
                return SOCKET.problem(
                    f"what answers on {endpoint} is not a milter",
                    "choose another `socket` in [milter], and tell the MTA",
                )
            probe.sendall(QUIT)
    except PermissionError:
        return SOCKET.problem(f"this user may not open {endpoint}", "run: sudo spamctl doctor")
    except TimeoutError:
        return SOCKET.problem(
            f"{endpoint} is open but gives no answer", "run: sudo systemctl restart spamctl"
        )
    except OSError as error:
        return SOCKET.problem(
            f"nothing listens on {endpoint} ({error.strerror or error})",
            "run `sudo systemctl start spamctl`, or `spamctl milter` to see why it does not start",
        )
    return SOCKET.ok(f"a milter answers on {endpoint}")


def reachable_by(user: str, path: str) -> Iterator[Finding]:
    try:
        account = pwd.getpwnam(user)
        places = [(place, place.stat()) for place in (*reversed(Path(path).parents), Path(path))]
    except (KeyError, OSError):  # a missing socket is reported already
        return
    groups = os.getgrouplist(user, account.pw_gid)
    group = grp.getgrgid(account.pw_gid).gr_name
    for place, status in places:
        is_folder = stat.S_ISDIR(status.st_mode)
        shift = 6 if status.st_uid == account.pw_uid else 3 if status.st_gid in groups else 0
        if status.st_mode >> shift & (stat.S_IXOTH if is_folder else stat.S_IWOTH):
            continue
        quoted = shlex.quote(str(place))
        yield PERMISSIONS.problem(
            f"{user} may not {'enter' if is_folder else 'write to'} {place}",
            f"run: sudo chgrp {group} {quoted} && sudo chmod g+xs {quoted}"
            if is_folder
            else f"run `sudo chgrp {group} {shlex.quote(str(place.parent))}` and `sudo chmod g+s`"
            ' on the same folder, leave `socket_mode` at "660", and restart spamctl',
        )
        return
    yield PERMISSIONS.ok(f"{user} can open {path}")
    if all(status.st_mode & stat.S_IXOTH for _, status in places[:-1]) and (
        places[-1][1].st_mode & stat.S_IWOTH
    ):
        yield PERMISSIONS.warning(
            f"every user can open {path}", f'set `socket_mode` to "660", with the group {group}'
        )
