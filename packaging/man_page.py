"""Print spamctl(1), made from the commands' own help so that the two cannot disagree."""

from importlib.metadata import version

import click

from spamctl.cli.group import spamctl

ENDING = """\
.SH EXIT STATUS
0 on success, and otherwise as in
.BR sysexits (3):
75 where a retry can help, and 70 for a fault in spamctl.
.B classify \\-\\-check
exits 1 for spam.
.SH FILES
.TP
.I /etc/spamctl/spamctl.toml
The configuration.
.TP
.I /var/lib/spamctl
Lessons and models.
.TP
.I /usr/share/spamctl
Ready files for mail servers and clients, and made-up mail to try.
.TP
.I /usr/share/doc/spamctl
The manual."""


def verbatim(context: click.Context) -> str:
    text = context.get_help().replace("\\", "\\e").replace("-", "\\-")
    text = "".join(c if c.isascii() else f"\\[u{ord(c):04X}]" for c in text)
    return "\n".join([".nf", *(f"\\&{line}" for line in text.splitlines()), ".fi"])


def main() -> None:
    top = click.Context(spamctl, info_name="spamctl", terminal_width=72)
    print(f'.TH SPAMCTL 1 "" "spamctl {version("spamctl")}" "User Commands"')
    print(".SH NAME\nspamctl \\- learning spam filter for Postfix and Sendmail")
    print(f".SH DESCRIPTION\n{verbatim(top)}\n.SH COMMANDS")
    for name in spamctl.list_commands(top):
        command = spamctl.get_command(top, name)
        assert command
        print(f".SS {name}\n{verbatim(click.Context(command, top, name))}")
    print(ENDING)


if __name__ == "__main__":
    main()
