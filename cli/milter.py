"""`spamctl milter`: run the daemon in the foreground."""

import click
from msgspec.structs import replace

from ..engine.errors import UsageError
from ..milter.endpoint import Endpoint, parse_endpoint
from ..milter.mta import POSTFIX_QUEUE, postfix_lines, sendmail_line
from .config import Config, Locations

socket_option = click.option(
    "--socket", metavar="inet:PORT@HOST|unix:PATH", help="In place of `socket` in [milter]."
)


def load(locations: Locations, socket: str | None) -> Config:
    """The configuration, with its socket settled: a path in the file starts from its folder."""
    config = locations.load()
    folder = locations.file.parent if locations.file and not socket else "."
    try:
        endpoint = parse_endpoint(socket or config.milter.socket, str(folder))
    except ValueError as error:
        raise UsageError(str(error).replace("`socket`", "--socket")) from None
    return replace(config, milter=replace(config.milter, socket=str(endpoint)))


def instructions(endpoint: Endpoint) -> str:
    out_of_reach = endpoint.for_postfix(POSTFIX_QUEUE).startswith("unix:/")
    note = [f"# In a chroot, as on Debian, Postfix reaches only sockets under {POSTFIX_QUEUE}."]
    return "\n".join(
        [
            "For Postfix, add to /etc/postfix/main.cf and run `postfix reload`:",
            "",
            *(note if out_of_reach else []),
            *postfix_lines(endpoint),
            "",
            "For Sendmail, add to /etc/mail/sendmail.mc:",
            "",
            sendmail_line(endpoint),
            "",
        ]
    )


@click.command("milter")
@socket_option
@click.option("--check", is_flag=True, help="Only check the configuration and the rule files.")
@click.pass_obj
def command(locations: Locations, socket: str | None, check: bool) -> None:
    """Filter mail for Postfix or Sendmail.

    \b
      spamctl milter
      spamctl milter --socket unix:/var/spool/postfix/spamctl/spamctl.sock

    It logs to standard error, reloads on SIGUSR1 and stops on SIGTERM.
    """
    from ..milter.daemon import Daemon, checked

    if check:
        checked(load(locations, socket))
        click.echo("The configuration is sound.")
        return
    daemon = Daemon(lambda: load(locations, socket), locations.file)
    click.echo(instructions(daemon.endpoint))
    daemon.serve()
