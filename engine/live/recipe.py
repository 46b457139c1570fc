"""All that models depend on besides the lessons, read once so that no later edit creeps in."""

from functools import cached_property

import msgspec

from ..engine import MODEL_VERSION
from ..rules.sources import digest, read_sources
from ..settings import Learning


class Recipe:
    def __init__(self, learning: Learning) -> None:
        """Raises ConfigError if a rule file cannot be read."""
        self.learning = learning
        self.rules = read_sources(learning.bundled_rules, learning.rule_files)

    @cached_property
    def text(self) -> str:
        """As the journal and snapshots record it. Rule files count by content, not by path."""
        settings = msgspec.structs.asdict(self.learning)
        del settings["bundled_rules"], settings["rule_files"]
        settings |= {"model_version": MODEL_VERSION, "rules": digest(self.rules)}
        return msgspec.json.encode(settings, order="sorted").decode()

    def competes_with(self, declared: str) -> bool:
        """Whether the site has declared other settings for the same method."""
        return declared != self.text and f'"method":"{self.learning.method}"' in declared
