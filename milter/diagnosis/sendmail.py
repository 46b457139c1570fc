"""Whether Sendmail will reach the daemon, and deliver mail when it cannot. It reads sendmail.cf."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..endpoint import LIBMILTER, Endpoint, parse_endpoint
from ..mta import sendmail_line
from .finding import Finding, Topic

TOPIC = Topic("sendmail")
FILTER = re.compile(r"^X([^,\s]+),(.*)", re.MULTILINE)
FIELD = re.compile(r"([A-Z])\w*\s*=\s*([^,\s]*)")
IN_USE = re.compile(r"InputMailFilters=(.*)")


def examine(file: Path, endpoint: Endpoint) -> Iterator[Finding]:
    try:
        text = re.sub(r"(?m)^#.*", "", file.read_text(errors="replace"))
    except OSError as error:
        yield TOPIC.problem(f"cannot read {file}: {error.strerror}", "name it with --sendmail")
        return
    fix = f"put this in sendmail.mc and run `sudo sendmailconfig`: {sendmail_line(endpoint)}"
    in_use = re.split(r"[\s,;]+", " ".join(IN_USE.findall(text)))
    for name, definition in FILTER.findall(text):
        fields = dict(FIELD.findall(definition))
        if name not in in_use or not means(address := fields.get("S", ""), endpoint):
            continue
        if not endpoint.path and not LIBMILTER.fullmatch(address):
            yield TOPIC.problem(f"Sendmail cannot read {address}: it writes inet:PORT@HOST", fix)
        elif flags := fields.get("F"):
            yield TOPIC.problem(f"with F={flags}, Sendmail refuses mail while spamctl is down", fix)
        else:
            yield TOPIC.ok(f"the filter {name} is spamctl, and mail flows if it stops")
        return
    yield TOPIC.problem(f"no input filter in {file} names {endpoint}", fix)


def means(address: str, endpoint: Endpoint) -> bool:
    with suppress(ValueError):
        named = parse_endpoint(address)
        return (named.path, named.port) == (endpoint.path, endpoint.port)
    return False
