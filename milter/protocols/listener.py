"""Open libmilter's listening socket, without ever taking a live daemon's."""

import errno
import os
import shutil
import socket
import stat
from contextlib import suppress

import milter

from ...engine.errors import CannotCreateError, UnavailableError
from ..endpoint import Endpoint
from ..settings import Milter

BACKLOG = 1024


def socket_for(endpoint: Endpoint) -> tuple[socket.socket, str | tuple[str, int]]:
    """A new socket of the right family, and the address to bind or connect it to."""
    if endpoint.path:
        return socket.socket(socket.AF_UNIX), endpoint.path
    family = socket.AF_INET6 if endpoint.is_ipv6 else socket.AF_INET
    return socket.socket(family), (endpoint.host, endpoint.port)


def claim(endpoint: Endpoint) -> None:
    """Make sure that the socket can be had. libmilter tells only syslog why it cannot."""
    probe, address = socket_for(endpoint)
    try:
        with probe:
            if endpoint.path:
                remove_if_stale(endpoint.path)
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
            release(endpoint)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UnavailableError(f"{endpoint} is in use: is spamctl running already?") from None
        raise CannotCreateError(f"cannot listen on {endpoint}: {error.strerror or error}") from None


def remove_if_stale(path: str) -> None:
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise OSError("something that is not a socket has that name")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(path) == errno.ECONNREFUSED:
            os.unlink(path)


def listen(endpoint: Endpoint, settings: Milter) -> None:
    """Call it after `milter.register`."""
    claim(endpoint)
    milter.setconn(str(endpoint))
    milter.setbacklog(BACKLOG)
    mask = os.umask(0o077)
    try:
        milter.opensocket(False)
    except milter.error:
        raise UnavailableError(f"libmilter cannot listen on {endpoint}") from None
    finally:
        os.umask(mask)
    if endpoint.path:
        share(endpoint, settings)
    else:
        disable_nagle(endpoint.port)


def share(endpoint: Endpoint, settings: Milter) -> None:
    try:
        if settings.socket_group:
            shutil.chown(endpoint.path, group=settings.socket_group)
        os.chmod(endpoint.path, int(settings.socket_mode, 8))
    except (OSError, LookupError) as error:
        release(endpoint)
        raise CannotCreateError(f"cannot apply `socket_group` to {endpoint}: {error}") from None


def disable_nagle(port: int) -> None:
    """libmilter writes each header change by itself, and Nagle's algorithm would hold the second
    for the MTA's delayed ACK, 40 ms. Connections inherit the option from the listening socket,
    which libmilter does not disclose."""
    for name in os.listdir("/dev/fd"):
        with suppress(OSError):
            if not stat.S_ISSOCK(os.fstat(int(name)).st_mode):
                continue
            with socket.socket(fileno=os.dup(int(name))) as found:
                if found.getsockname()[1:2] == (port,):
                    found.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def release(endpoint: Endpoint) -> None:
    if endpoint.path:
        with suppress(OSError):
            os.unlink(endpoint.path)
