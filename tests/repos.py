"""Real git repositories, and the calls with which a made-up session writes to them."""

import subprocess
from pathlib import Path

from transcripts import Claude

CART = """def total(prices, discount):
    subtotal = sum(price for price in prices if price > 0)
    return round(subtotal - discount, 2)
"""
TAX = """def tax(amount, region):
    rate = RATES_BY_REGION.get(region, DEFAULT_RATE)
    return round(amount * rate, 2)
"""


class Repo:
    def __init__(self, top, remote="https://github.com/acme/shop.git"):
        self.top = Path(top)
        self.top.mkdir(parents=True)
        self.git("init", "-q", "-b", "main")
        self.git("remote", "add", "origin", remote)
        self.commit("Start", at="2026-01-01T00:00:00", **{"README.md": "# Shop\n"})

    def git(self, *arguments, at="2026-03-02T12:00:00"):
        who = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in _identity(at).items()}
        command = ["git", "-C", self.top, *arguments]
        done = subprocess.run(command, env={"PATH": "/usr/bin:/bin", **who}, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    def write(self, name, text):
        (self.top / name).parent.mkdir(parents=True, exist_ok=True)
        (self.top / name).write_text(text)
        return self.top / name

    def commit(self, subject, at="2026-03-02T12:00:00", **files):
        for name, text in files.items():
            self.write(name, text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject, at=at)
        return self.git("rev-parse", "HEAD")

    def session(self, number=1, hour=9, **options):
        return Session(number, cwd=str(self.top), start=f"2026-03-02T{hour:02}:00:00", **options)


def _identity(at):
    return {"NAME": "dev", "EMAIL": "dev@example.com", "DATE": f"{at} +0000"}


class Session(Claude):
    def write(self, name, content):
        return self.call("Write", {"file_path": f"{self.cwd}/{name}", "content": content}).result("Written")

    def change(self, name, old, new, **options):
        given = {"file_path": f"{self.cwd}/{name}", "old_string": old, "new_string": new, **options}
        return self.call("Edit", given).result("Edited")

    def read(self, name, content, first=1, **options):
        shown = "\n".join(f"{number:>6}→{line}" for number, line in enumerate(content.split("\n"), first))
        return self.call("Read", {"file_path": f"{self.cwd}/{name}", **options}).result(shown)

    def commit(self, repo, subject, **files):
        """Make a commit, in the transcript and in the repository."""
        sha = repo.commit(subject, at=self.clock.isoformat(), **files)
        self.wait(-1).run(f"git commit -am '{subject}'", f"[{self.branch} {sha[:7]}] {subject}\n 1 file changed")
        return sha
