"""The entry point. No failure exits 1, which `classify --check` uses to mean spam."""

import gc
import os
import sys
from contextlib import suppress

from ..engine.errors import explained
from .terminal import warn

INTERRUPTED = 130
BROKEN_PIPE = 141


def fail(text: object, status: int) -> int:
    with suppress(OSError):  # the status must stand even if standard error is full or gone
        warn(text)
    return status


def drop_unwritable_output() -> None:
    """Otherwise the interpreter would try it again as it exits, complain, and change the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main(arguments: list[str] | None = None) -> int:
    """Run a command. Any failure becomes one line and a sysexits status."""
    try:
        from .group import run  # here, so that a library that fails to load is a failure too

        status = run(sys.argv[1:] if arguments is None else arguments)
        if sys.stdout:
            sys.stdout.flush()
        return status
    except BrokenPipeError:
        return BROKEN_PIPE
    except KeyboardInterrupt:
        return fail("interrupted", INTERRUPTED)
    except Exception as error:
        failure = explained(error)
        return fail(failure, failure.status)
    finally:
        drop_unwritable_output()
        gc.freeze()  # the interpreter need not look for garbage as it exits
