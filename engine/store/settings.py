"""The `[store]` section of the configuration file."""

from ..settings import Section


class Store(Section, frozen=True):
    """Where lessons are kept, and how many."""
