"""A private PostgreSQL on a loopback port, with a password."""

import glob
import itertools
import os
import shutil
import subprocess

import psycopg

from .daemon import free_port
from .mta import public_folder, unavailable

PASSWORD = "correct-horse-battery"


class Postgres:
    """`durable=False` spares the disk where no test cuts the power."""

    def __init__(self, durable=False):
        found = glob.glob("/usr/lib/postgresql/*/bin/initdb") or [shutil.which("initdb")]
        if not found[-1]:
            unavailable("PostgreSQL is not installed")
        self.programs = os.path.dirname(found[-1])
        self.folder = public_folder()
        self.port = free_port()
        self._numbers = itertools.count()
        self._user = (
            {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        )
        if self._user:
            os.chown(self.folder, 65534, 65534)
        (self.folder / "password").write_text(PASSWORD)
        self._run("initdb", "--no-sync", "-U", "spamctl", "-A", "md5", "--pwfile=password")
        with open(self.folder / "data" / "postgresql.conf", "a") as settings:
            print(f"listen_addresses = '127.0.0.1'\nport = {self.port}", file=settings)
            print(f"unix_socket_directories = ''\nfsync = {durable}", file=settings)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop(check=False)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--timeout=120", "--log=log")

    def stop(self, check=True):
        """As a crash would."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate", check=check)

    def url(self, database):
        return f"postgresql://spamctl:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_journal(self):
        """The URL of an empty schema."""
        name = f"journal{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url('postgres')}?options=-csearch_path%3D{name}"

    def _run(self, program, *arguments, check=True):
        command = [os.path.join(self.programs, program), "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, **self._user)
        assert not (check and done.returncode), done.stderr
