"""The daemon's sections of the configuration file."""

import ipaddress
import re
from typing import Annotated, Literal

from msgspec import Meta, field

from ..engine.settings import Section
from ..engine.verdict import SPAM_SCORE
from .endpoint import parse_endpoint

Score = Annotated[float, Meta(ge=-1000, le=1000)]
Port = Annotated[int, Meta(ge=1, le=65535)]
Domain = Annotated[str, Meta(pattern=r"^[\w-]{1,63}(\.[\w-]{1,63})*\.?$", max_length=180)]

SENDER = r"(?:[^\s@*<>]+@|@)?[\w-]+(?:\.[\w-]+)*"


def check_networks(section: Section, *keys: str) -> None:
    for key in keys:
        for network in getattr(section, key):
            try:
                ipaddress.ip_network(network)
            except ValueError as error:
                raise ValueError(f"`{key}`: {error}") from None


class Milter(Section, frozen=True):
    """The daemon itself."""

    socket: str = "inet:8895@127.0.0.1"
    socket_mode: Annotated[str, Meta(pattern="^0?6[06][06]$")] = "660"
    socket_group: str = ""
    deadline: Annotated[float, Meta(gt=0, le=300)] = 10.0
    on_fault: Literal["deliver", "tempfail"] = "deliver"
    one_core: bool = True
    metrics_port: Port | None = None

    def __post_init__(self) -> None:
        parse_endpoint(self.socket)


class Policy(Section, frozen=True):
    """What is done with a verdict."""

    observe: bool = False
    tag: Score = SPAM_SCORE
    quarantine: Score | None = None
    reject: Score | None = None
    subject_tag: Annotated[str, Meta(pattern=r"^[ -~]{0,40}\Z")] = ""
    submission_networks: tuple[str, ...] = ()
    trusted_relays: tuple[str, ...] = ()
    allow_senders: tuple[str, ...] = ()
    deny_senders: tuple[str, ...] = ()
    allow_networks: tuple[str, ...] = ()
    deny_networks: tuple[str, ...] = ()
    traps: tuple[str, ...] = ()  # addresses that get only spam

    def __post_init__(self) -> None:
        check_networks(
            self, "submission_networks", "trusted_relays", "allow_networks", "deny_networks"
        )
        for key in ("quarantine", "reject"):
            if (threshold := getattr(self, key)) is not None and threshold < self.tag:
                raise ValueError(f"`{key}` is below `tag`, so it would act on ham")
        for key in ("allow_senders", "deny_senders"):
            for sender in getattr(self, key):
                if not re.fullmatch(SENDER, sender):
                    raise ValueError(f"`{key}`: {sender!r} is neither an address nor a domain")
        for trap in self.traps:
            if not re.fullmatch(r"[^@\s+]+@[^@\s]+", trap):
                raise ValueError(f"`traps`: {trap!r} is not an address, or has a +tag")
        if self.subject_tag:
            from ..engine.message.canonical import untagged

            if untagged(self.subject_tag.encode()):
                raise ValueError(
                    "`subject_tag` must be one that training ignores, such as [SPAM] or ***JUNK***"
                )

    @property
    def has_lists(self) -> bool:
        senders = self.allow_senders or self.deny_senders
        return bool(senders or self.allow_networks or self.deny_networks)


class BlockList(Section, frozen=True):
    """A DNS list (RFC 5782). With a negative weight it is an allow list."""

    name: Annotated[str, Meta(pattern=r"^[A-Z][A-Z0-9_]{0,39}\Z")]
    zone: Domain
    weight: Score
    kind: Literal["ip", "ipv4", "ipv6", "domain"] = "ip"
    codes: tuple[str, ...] = ()
    mask: Annotated[int, Meta(ge=0, le=255)] = 0

    def __post_init__(self) -> None:
        check_networks(self, "codes")


class Weights(Section, frozen=True, rename="upper"):
    """What each result adds to the score. Spammers can pass too, so a pass earns little."""

    rdns_none: Score = 1.0
    rdns_forged: Score = 1.0
    spf_pass: Score = 0.0
    spf_softfail: Score = 0.5
    spf_fail: Score = 1.5
    dkim_pass: Score = 0.0
    dkim_fail: Score = 0.5
    dmarc_pass: Score = -0.5
    dmarc_fail: Score = 1.0
    dmarc_quarantine: Score = 2.5
    dmarc_reject: Score = 3.5


class Dns(Section, frozen=True):
    """Lookups, all off until turned on."""

    rdns: bool = False
    spf: bool = False
    dkim: bool = False
    dmarc: bool = False
    lists: tuple[BlockList, ...] = ()
    trusted_authserv: tuple[Domain, ...] = ()
    servers: tuple[str, ...] = ()
    port: Port = 53
    timeout: Annotated[float, Meta(gt=0, le=15)] = 3.0
    max_lookups: Annotated[int, Meta(ge=1, le=1000)] = 100
    weights: Weights = field(default_factory=Weights)

    def __post_init__(self) -> None:
        for server in self.servers:
            try:
                ipaddress.ip_address(server)
            except ValueError as error:
                raise ValueError(f"`servers`: {error}") from None
        if self.dmarc and not (self.spf and self.dkim):
            raise ValueError("`dmarc` needs both `spf` and `dkim`")
        if len({entry.name for entry in self.lists}) < len(self.lists):
            raise ValueError("two `lists` have the same `name`")

    @property
    def looks_up(self) -> bool:
        return self.rdns or self.spf or self.dkim or bool(self.lists)

    @property
    def authenticates(self) -> bool:
        return self.spf or self.dkim or bool(self.trusted_authserv)
