"""The daemon's sections of the configuration file."""

from ..engine.settings import Section


class Milter(Section, frozen=True):
    socket: str = "inet:8895@127.0.0.1"


class Policy(Section, frozen=True):
    """What is done with a verdict."""


class Dns(Section, frozen=True):
    """Lookups, all off until turned on."""
