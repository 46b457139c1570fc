"""The rules that a message hits, under the name that docs/rules.md gives programs."""

from ..rules.rule_set import RuleSet, load_rules

__all__ = ["RuleSet", "load_rules"]
