"""How much of an installed SpamAssassin's rule set loads, and how far the hits agree with its own.

    python -m tests.benchmarks.spamassassin_agreement CORPUS [--messages 1000] [--saved FILE]

It runs `spamassassin --local`, without DNS or Bayes, on messages spread evenly over the corpus.
Agreement is the hits that both report, as a share of the hits that either does.
"""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import click

from spamctl.engine.corpora import open_mail
from spamctl.engine.message import read
from spamctl.engine.rules.compiled import SkipReason
from spamctl.engine.rules.compiler import Compiler
from spamctl.engine.rules.rule_set import load_rules
from spamctl.engine.rules.sources import read_sources

RULES = "/usr/share/spamassassin"
SETTINGS = (
    "dns_available no",
    "use_bayes 0",
    "report_safe 0",
    "fold_headers 0",
    "clear_headers",
    "add_header all Hits _TESTS(,)_,_SUBTESTS(,)_",
)


def run_spamassassin(messages):
    """The marked-up messages, one after another."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number:06}") for number in range(len(messages))]
        for path, raw in zip(paths, messages, strict=True):
            path.write_bytes(raw)
        command = ["spamassassin", "--local", "-x", "-p", "/dev/null"]
        command += [word for setting in SETTINGS for word in ("--cf", setting)]
        return subprocess.run([*command, *paths], capture_output=True, check=True).stdout


def hits_in(output):
    lists = re.findall(rb"^X-Spam-Hits: (.*(?:\n\t.*)*)", output, re.MULTILINE)
    return [set(re.findall(r"[A-Za-z_]\w+", names.decode())) for names in lists]


def pattern_rules(compiler):
    """The names of those that load, and the records of those that do not, plugins' aside."""
    loaded = {name for name, rule in compiler.rules.items() if rule.view}
    metas = {
        found[1]
        for source in read_sources(False, [RULES])
        for found in re.finditer(r"(?m)^\s*meta\s+(\w+)", source.content.decode("latin-1"))
    }
    not_run = (SkipReason.PLUGIN, SkipReason.CONDITION)
    left = [s for s in compiler.skipped if s.why not in not_run and s.name not in metas]
    return loaded, left


def runs_locally(definitions, name):
    """SpamAssassin leaves out network rules, and those whose first score is 0."""
    score = definitions.note("score", name).split() or ["1"]
    return (
        float(score[0].strip("()")) != 0 and "net" not in definitions.note("tflags", name).split()
    )


def compare(messages, theirs, names):
    """For each rule: the hits of both, of spamctl alone and of SpamAssassin alone."""
    rules = load_rules(False, (RULES,))
    both, only_ours, only_theirs = Counter(), Counter(), Counter()
    for raw, expected in zip(messages, theirs, strict=True):
        found, expected = rules.values(read(raw)).keys() & names, expected & names
        both.update(found & expected)
        only_ours.update(found - expected)
        only_theirs.update(expected - found)
    return both, only_ours, only_theirs


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--messages", "count", default=1000)
@click.option("--saved", type=click.Path(path_type=Path), help="Keeps SpamAssassin's output.")
def main(corpus, count, saved):
    mail = [mail.raw for mail in open_mail(corpus / "data")]
    messages = [mail[number * len(mail) // count] for number in range(count)]
    output = saved.read_bytes() if saved and saved.exists() else run_spamassassin(messages)
    if saved:
        saved.write_bytes(output)
    compiler = Compiler(read_sources(False, [RULES]))
    loaded, left = pattern_rules(compiler)
    total = len(loaded) + len(left)
    print(f"{len(loaded)} of {total} pattern rules without plugins load: {len(loaded) / total:.1%}")
    for why, number in Counter(skipped.why for skipped in left).most_common():
        print(f"  {number} left out: {why.value}")
    names = {name for name in loaded if runs_locally(compiler.definitions, name)}
    both, ours, theirs = compare(messages, hits_in(output), names)
    for title, wanted in (("all", lambda name: True), ("no subrules", lambda name: name[0] != "_")):
        same, extra, missed = (
            sum(n for name, n in hits.items() if wanted(name)) for hits in (both, ours, theirs)
        )
        print(
            f"{title}: {same / (same + extra + missed):.2%} agree "
            f"({same} hits of both, {extra} of spamctl alone, {missed} of SpamAssassin alone)"
        )
    for name, _ in (ours + theirs).most_common(25):
        print(f"  {name:32} both {both[name]:4}  spamctl {ours[name]:4}  theirs {theirs[name]:4}")


if __name__ == "__main__":
    main()
