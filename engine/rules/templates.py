"""The `<TAG>` templates of SpamAssassin's ReplaceTags plugin, which spell obfuscated words."""

import re

from .regex import UnsupportedPattern

ROUNDS = 5  # tags may hold tags
LONGEST = 100_000


class Templates:
    def __init__(self) -> None:
        self._texts: dict[tuple[str, str], str] = {}
        self._rules: set[str] = set()
        self._marks = {"start": "<", "end": ">"}

    def take(self, keyword: str, name: str, rest: str) -> None:
        """Note one `replace_…` line."""
        kind = keyword.removeprefix("replace_")
        if kind == "rules":
            self._rules.update([name, *rest.split()])
        elif kind in self._marks:
            self._marks[kind] = name
        else:
            self._texts[kind, name] = rest

    def expand(self, rule: str, pattern: str) -> str:
        for _ in range(ROUNDS if rule in self._rules else 0):
            pattern = self._once(pattern)
        return pattern

    def _once(self, pattern: str) -> str:
        """`pre` goes before each tag, `post` after it, and `inter` between adjacent ones."""
        start, end = map(re.escape, self._marks.values())
        around = {"pre": "", "inter": "", "post": ""}
        for kind in around:
            if found := re.search(rf"{start}{kind} (\w+){end}", pattern):
                around[kind] = self._texts.get((kind, found[1]), "")
                pattern = pattern.replace(found[0], "")
        size = len(pattern)

        def replacement(found: re.Match[str]) -> str:
            nonlocal size
            if ("tag", found[1]) not in self._texts:
                return found[0]
            text = around["pre"] + self._texts["tag", found[1]] + around["post"]
            size += len(text) + len(around["inter"])
            if size > LONGEST:
                raise UnsupportedPattern("the pattern is too large once its tags are replaced")
            return text + (around["inter"] if found[2] else "")

        return re.sub(rf"{start}(\w+){end}(?=({start}\w+{end})?)", replacement, pattern)
