"""Whether mail clients' hooks can teach: they run as other users, and their failures are quiet."""

import os
import pwd
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...engine.journal.folder import Folder
from ...engine.store.settings import Store
from .finding import Finding, Topic

HOOKS = Topic("hooks")
ACL = "system.posix_acl_access"


def mail_accounts(store: Store) -> list[pwd.struct_passwd]:
    """Those that exist, or else `nobody`, who stands for the users themselves."""
    found = []
    for name in store.mail_accounts:
        with suppress(KeyError, ValueError, OverflowError):
            found.append(pwd.getpwuid(int(name)) if name.isdigit() else pwd.getpwnam(name))
    return found or [pwd.struct_passwd(("nobody", "", 65534, 65534, "", "/", ""))]


def closed_to(account: pwd.struct_passwd, path: Path, access: int) -> Path | None:
    """The file or folder on the way whose mode keeps an account out. One with an ACL does not."""
    groups = os.getgrouplist(account.pw_name, account.pw_gid)
    path = path.resolve()
    for step, needed in [*((one, os.X_OK) for one in reversed(path.parents)), (path, access)]:
        with suppress(OSError):
            status = step.stat()
            shift = 6 if status.st_uid == account.pw_uid else 3 if status.st_gid in groups else 0
            if (
                account.pw_uid
                and ~status.st_mode >> shift & needed
                and ACL not in os.listxattr(step)
            ):
                return step
    return None


def examine(config: Path | None, folder: Folder, store: Store) -> Iterator[Finding]:
    """A hook reads the configuration to find the spool. With both closed, none is meant to run."""
    for account in mail_accounts(store) if config else ():
        name = account.pw_name
        bar = config and closed_to(account, config, os.R_OK)
        spool_bar = closed_to(account, folder.spool, os.W_OK | os.X_OK)
        if bar and not spool_bar:
            yield HOOKS.problem(
                f"{name} cannot read {config}, so lessons from mail clients fail",
                f"run: sudo chmod o+{'x' if bar.is_dir() else 'r'} {shlex.quote(str(bar))}",
            )
        elif spool_bar and not bar:
            yield HOOKS.warning(
                f"{name} cannot reach {folder.spool}, so lessons from mail clients fail",
                f"if users are to teach, open {spool_bar} to them: see docs/storage.md",
            )
