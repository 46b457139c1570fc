"""The entry point. A command's module is imported only when it runs, for start-up time."""

import gc
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from ..engine.errors import SpamctlError
from .config import Locations
from .terminal import warn

# The click command of each name, as (module, attribute).
COMMANDS = {
    "milter": ("milter", "command"),
    "train-ham": ("train", "train_ham"),
    "train-spam": ("train", "train_spam"),
    "forget": ("forget", "command"),
    "lessons": ("lessons", "command"),
    "sweep": ("sweep", "command"),
    "classify": ("classify", "command"),
    "explain": ("explain", "command"),
    "decode": ("decode", "command"),
    "evaluate": ("evaluate", "command"),
    "status": ("status", "command"),
    "rules": ("rules", "command"),
    "rebuild": ("rebuild", "command"),
    "export": ("export", "command"),
    "import": ("import_", "command"),
    "doctor": ("doctor", "command"),
}
INTERRUPTED = 130
BROKEN_PIPE = 141


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name]
        # Imports make many objects and no garbage, so looking for it only slows the start.
        gc.disable()
        command: click.Command = getattr(import_module(f".{module}", __package__), name)
        gc.freeze()
        gc.enable()
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # Left to click, this would exit 1, which `classify --check` uses to mean spam.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(BROKEN_PIPE)
        return result


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config",
    envvar="SPAMCTL_CONFIG",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Configuration (SPAMCTL_CONFIG; default /etc/spamctl/spamctl.toml, if it exists).",
)
@click.option(
    "--state",
    envvar="SPAMCTL_STATE",
    type=click.Path(path_type=Path, readable=False),
    metavar="DIR",
    help="Where lessons and models are kept (SPAMCTL_STATE; default ~/.local/state/spamctl).",
)
@click.version_option(package_name="spamctl")
@click.pass_context
def spamctl(context: click.Context, config: Path | None, state: Path | None) -> None:
    """A learning spam filter.

    \b
      spamctl train-ham inbox.mbox
      spamctl train-spam junk.mbox
      spamctl classify message.eml
      spamctl milter
    """
    context.obj = Locations(config, state)


def fail(text: object, status: int) -> int:
    warn(text)
    return status


def main(arguments: list[str] | None = None) -> int:
    """Run a command. Any failure that a user can mend becomes one line and a sysexits status."""
    try:
        return int(spamctl.main(arguments, "spamctl", standalone_mode=False) or 0)
    except SpamctlError as error:
        return fail(error, error.status)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return os.EX_USAGE
    except click.ClickException as error:
        return fail(error.format_message(), os.EX_USAGE)
    except click.Abort:
        return fail("interrupted", INTERRUPTED)
    except OSError as error:
        return fail(error, os.EX_IOERR)
    finally:
        gc.freeze()  # nor need the interpreter look as it exits
