"""Machines, each with a home and a store, on which commands run in this process."""

import gc
import shutil
import sqlite3
from contextlib import closing
from itertools import count
from types import SimpleNamespace
from unittest import mock

import pytest
from click.testing import CliRunner

import empty_store
from clawgs_store.cli.group import clawgs
from histories import lay
from rows import assert_sound, public_rows
from transcripts import as_bytes


class Machine:
    def __init__(self, host, home, db):
        self.host, self.home, self.db = host, home, db
        self.env = {"HOME": str(home), "CLAWGS_DB": str(db)}
        home.mkdir(parents=True, exist_ok=True)

    def run(self, *args, input="", status=0):
        """A command's result. A failure is raised as the `ClawgsError` that it would print."""
        with mock.patch("os.uname", return_value=SimpleNamespace(nodename=self.host)):
            result = CliRunner().invoke(clawgs, list(map(str, args)), input, self.env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def holds(self, *transcripts, files=()):
        """Write these into the home, and import."""
        lay(self.home, {one.path: as_bytes(one.records) for one in transcripts} | dict(files))
        empty_store.create_if_missing(self.db)
        self.run("import")
        return self

    def loses_its_files(self):
        shutil.rmtree(self.home)
        self.home.mkdir()
        return self.holds()

    def copy_store_to(self, path):
        gc.collect()
        with closing(sqlite3.connect(self.db)) as source, closing(sqlite3.connect(path)) as target:
            source.backup(target)

    def sql(self, query, *params):
        with closing(sqlite3.connect(self.db, isolation_level=None)) as db:
            return db.execute(query, params).fetchall()

    def column(self, query, *params):
        return [row[0] for row in self.sql(query, *params)]

    def rows(self, *left_out):
        assert_sound(self.db)
        return {name: rows for name, rows in public_rows(self.db).items() if name not in left_out}

    def files(self, folder=None):
        folder = folder or self.home
        return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def here(box):
    """The sandbox's own home and store."""
    return Machine("desk", box.home, box.db)


@pytest.fixture
def machine(box):
    numbers = count()

    def make(host="laptop"):
        folder = box.root / f"{host}-{next(numbers)}"
        return Machine(host, folder / "home", folder / "clawgs.db")

    return make
