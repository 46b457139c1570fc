"""Mail as a real Dovecot stores it: compressed, encrypted, or in dbox."""

import os
import random
import re
import shlex
import shutil
import subprocess

import pytest

from spamctl.engine.corpora import open_mail
from tests.support import mail
from tests.support.accounts import MAIL_USER
from tests.support.dovecot import SHIPPED, Dovecot
from tests.support.mta import public_folder, unavailable

USER = "ana@example.com"
# The second fills several blocks of every format.
SPAM = [mail.spam(1), mail.spam(2, body=random.Random(1).randbytes(90_000).hex("\n", 36))]


@pytest.fixture(autouse=True)
def as_root():
    if os.geteuid():
        unavailable("only root can run Dovecot")


def junk_in(dovecot):
    with dovecot.login(USER) as imap:
        for raw in SPAM:
            imap.upload("Junk", raw)
    return dovecot.home(USER) / "Maildir"


@pytest.mark.parametrize("method", ["gz", "bz2", "zstd", "lz4"])
def test_a_compressed_maildir_is_read_and_swept(program, site, method):
    extra = {
        "2.3": f"mail_plugins = zlib\nplugin {{\nzlib_save = {method}\n}}",
        "2.4": f"mail_plugins {{\nmail_compress = yes\n}}\nmail_compress_write_method = {method}",
    }
    with Dovecot(program, MAIL_USER, "false", extra=extra) as dovecot:
        maildir = junk_in(dovecot)
        stored = [path.read_bytes() for path in (maildir / ".Junk" / "cur").iterdir()]
        assert [raw.startswith(b"Received") for raw in stored] == [False, False]
        assert sorted(one.raw for one in open_mail(maildir / ".Junk")) == sorted(SPAM)
        site.cli("sweep", maildir)
    assert site.train((raw, True) for raw in SPAM) == {"known": 2}


def encryption(program):
    openssl = [program("openssl"), "genpkey", "-algorithm=EC", "-pkeyopt=ec_paramgen_curve:P-256"]
    private = subprocess.check_output(openssl)
    return private, subprocess.check_output([openssl[0], "pkey", "-pubout"], input=private)


@pytest.mark.parametrize("storage", ["sdbox", "mdbox", "encrypted"])
def test_what_only_dovecot_can_read_is_refused_and_the_manuals_recipe_learns_it(
    program, site, storage, request
):
    if storage == "encrypted":
        keys = public_folder()
        request.addfinalizer(lambda: shutil.rmtree(keys))
        mail.write_files(keys, dict(zip(("private", "public"), encryption(program), strict=True)))
        extra = {
            "2.3": "mail_plugins = mail_crypt\nplugin {\nmail_crypt_save_version = 2\n"
            f"mail_crypt_global_private_key = <{keys}/private\n"
            f"mail_crypt_global_public_key = <{keys}/public\n}}",
            "2.4": "mail_plugins {\nmail_crypt = yes\n}\n"
            f"crypt_global_public_key_file = {keys}/public\n"
            f"crypt_global_private_key main {{\ncrypt_private_key_file = {keys}/private\n}}",
        }
        options, cause = {"extra": extra}, "encrypted by Dovecot's mail_crypt"
    else:
        options, cause = {"storage": storage}, "dbox format"
    manual = (SHIPPED.parents[1] / "docs" / "mail-clients.md").read_text()
    recipe = re.search(r"```sh\n(user=.*?)```", manual, re.DOTALL)[1]

    with Dovecot(program, MAIL_USER, "false", **options) as dovecot:
        root = junk_in(dovecot)
        file = next(path for path in root.rglob("*") if re.match(r"[um]\.1$|\d+\.M", path.name))
        for path in (file, file.parent, next(root.rglob("*Junk"))):
            assert cause in site.cli("train-spam", path, status=os.EX_DATAERR).stderr
        assert site.counts() == (0, 0)
        spamctl = shlex.join(map(str, [*mail.COMMAND, *site.options]))
        recipe = recipe.replace("spamctl", spamctl)
        recipe = recipe.replace("doveadm", f"{program('doveadm')} -c {dovecot.config}")
        subprocess.run(["sh", "-ec", recipe], check=True)
    assert site.train((raw, True) for raw in SPAM) == {"known": 2}
