"""Rule sets from text, and messages with just the parts that a rule is about."""

from spamctl.engine.message import read
from spamctl.engine.rules.compiler import Compiler
from spamctl.engine.rules.rule_set import RuleSet
from spamctl.engine.rules.sources import Source, digest

FIELDS = {
    "From": "Ana <ana@example.org>",
    "To": "Ben <ben@example.com>",
    "Subject": "Minutes of the meeting",
    "Date": "Mon, 4 Mar 2024 08:00:00 +0000",
    "Message-ID": "<1@example.org>",
    "MIME-Version": "1.0",
}


def sources(*texts):
    return [
        Source(f"{n}.cf", text.encode() if isinstance(text, str) else text)
        for n, text in enumerate(texts)
    ]


def checked(*texts):
    return Compiler(sources(*texts))


def rule_set(*texts):
    return RuleSet(checked(*texts).compile(), digest(sources(*texts)))


def note(body="The minutes are below.", *lines, **fields):
    """A message. `Reply_To="…"` sets Reply-To and None leaves a field out; `lines` go first."""
    fields = FIELDS | {name.replace("_", "-"): value for name, value in fields.items()}
    head = [*lines, *(f"{name}: {value}" for name, value in fields.items() if value is not None)]
    return read("\n".join([*head, "", body]).encode("utf-8", "surrogateescape"))


def page(html, **fields):
    return note(html, Content_Type="text/html; charset=utf-8", **fields)


def link(target, label="the minutes", **fields):
    return page(f'<a href="{target}">{label}</a>', **fields)


def parts(*entities, kind="mixed", **fields):
    body = "".join(f"--b\n{entity}\n" for entity in entities) + "--b--\n"
    return note(body, Content_Type=f"multipart/{kind}; boundary=b", **fields)


def attached(name, text="See the file.", content_type="application/octet-stream"):
    file = (
        f'Content-Type: {content_type}\nContent-Disposition: attachment; filename="{name}"\n\nAAAA'
    )
    return parts(f"\n{text}", file)
