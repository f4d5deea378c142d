"""Prints the whole table of timings, with the peers beside us where they are installed.

    python benchmarks/run.py [--history HOME] [--large HOME] [--peers DIR] [--baseline CLAWGS]

DIR holds `venv/` with agentsview 0.46.1, and may hold `npm/` with ccusage and the program `deja`. agentsview's server
looks for new prices as it starts, so run this where only loopback is reachable. CLAWGS is an earlier release's command.
Homes must be on the same disk as the temporary folder.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

from clawgs_store.db.store import connect
from generate import generate
from harness import Agentsview, DejaVu, Ours, Tool, medians

ROUNDS, IMPORT_ROUNDS = 9, 3
QUESTION = "how did we fix the test that failed when the config file was missing?"
WORDS = ("error", "the", "session commit")
IDLE_SECONDS, SERVER_START_SECONDS = 20, 2
EXTRACT_SIZE = 3_000_000


def row(work, ours, peer=None, unit="ms", note=""):
    scale = {"ms": 1e3, "s": 1, "MB": 1e-6, "%": 100, "of the source": 1}[unit]
    shown = [
        "" if value is None else f"{value * scale:,.{0 if value * scale >= 20 else 2}f} {unit}"
        for value in (ours, peer)
    ]
    print(f"| {work} | {shown[0]} | {shown[1]} | {f'{peer / ours:.1f}' if peer else ''} | {note} |", flush=True)


def compare(work, ours, peer=None):
    times = medians(ROUNDS, ours=ours, **({"peer": peer} if peer else {}))
    row(work, times["ours"], times.get("peer"))


def first_import(ours, peers, source_size, rounds):
    runs = {tool: [] for tool in (ours, *peers.values())}
    for _ in range(rounds):
        for tool, results in runs.items():
            shutil.rmtree(tool.store, ignore_errors=True)
            if isinstance(tool, Agentsview):
                tool.keep_all_tool_output()
            os.sync()
            results.append(tool.seconds_and_peak(*tool.import_args))
    seconds = {tool: statistics.median(seconds for seconds, _ in results) for tool, results in runs.items()}
    peaks = {tool: max(peak for _, peak in results) for tool, results in runs.items()}
    sizes = {tool: tool.store_size() / source_size for tool in runs}
    for name, peer in (peers or {"": None}).items():
        speed = f"{name} {source_size / 1e6 / seconds[ours]:.0f} MB/s"
        row("First import", seconds[ours], seconds.get(peer), unit="s", note=speed)
        row("Its memory, all processes", peaks[ours], peaks.get(peer), unit="MB", note=name)
        row("Store size", sizes[ours], sizes.get(peer), unit="of the source", note=name)


def against_baseline(ours, baseline):
    file = max((ours.home / ".claude").rglob("*.jsonl"), key=lambda file: file.stat().st_size).relative_to(ours.home)
    commands = [["import"], ["sessions"], ["usage", "--json"], ["status", "--line"], ["extract", "--input", file]]
    for args in [*commands, *(["search", words] for words in WORDS)]:
        label = " ".join(arg for arg in args if isinstance(arg, str))
        compare(f"`{label}`, against the baseline", partial(ours.seconds, *args), partial(baseline.seconds, *args))


def everyday(ours, deja):
    [(session, day)] = ours.sql("SELECT session_id, date(started_at) FROM sessions ORDER BY prompt_count DESC LIMIT 1")
    peer = deja and partial(deja.seconds, "search", "--json", QUESTION)
    compare("Search for a question, against deja-vu", partial(ours.seconds, "search", QUESTION), peer)
    for args in (
        ["show", session],
        ["show", session, "--brief"],
        ["report", "--since", day, "--until", day],
        ["usage", "--by", "block"],
        ["usage", "--limits"],
        ["usage", "--waste"],
    ):
        compare(f"`{' '.join(arg for arg in args if arg not in (session, day))}`", partial(ours.seconds, *args))


def forgetting(ours):
    """Time a `forget` of a session of median length, and the longest that another writer waits meanwhile."""
    by_length = ours.sql("SELECT session_id FROM sessions WHERE kind = 'main' ORDER BY prompt_count, session_id")
    (session,) = by_length[len(by_length) // 2]
    started, waits, process = time.perf_counter(), [], ours.start("forget", session, "--yes")
    with closing(connect(ours.db, "mode=rw")) as db:
        while process.poll() is None:
            asked = time.perf_counter()
            db.wait_until_free(600)
            waits.append(time.perf_counter() - asked)
            time.sleep(0.02)
    if process.returncode:
        sys.exit("forget failed")
    row("`forget`", time.perf_counter() - started, unit="s", note=f"a writer waited {max(waits) * 1e3:.0f} ms at most")


def reading(ours, peer, ccusage):
    def timer(tool, *args):
        return tool and partial(tool.seconds, *args)

    compare("Import with nothing new", timer(ours, *Ours.import_args), timer(peer, *Agentsview.import_args))
    compare("Daily usage", timer(ours, *Ours.usage_args), timer(peer, *Agentsview.usage_args))
    if ccusage:
        compare(
            "Daily usage, against ccusage",
            timer(ours, *Ours.usage_args),
            timer(ccusage, "daily", "--offline", "--json"),
        )
    compare("Usage by session", timer(ours, *Ours.usage_args, "--by", "session"))
    compare("List sessions", timer(ours, "sessions"))
    with peer.running(*peer.serve_args, "--no-sync") if peer else nullcontext():
        time.sleep(SERVER_START_SECONDS if peer else 0)
        for words in WORDS:
            indexed = timer(peer, *Agentsview.search_args, "--fts", "--", words)
            compare(f"Search `{words}`", timer(ours, "search", words), indexed)
        indexed = timer(peer, *Agentsview.search_args, "--fts", "--", WORDS[0])
        compare(f"Search `{WORDS[0]} --json`", timer(ours, "search", WORDS[0], "--json"), indexed)
        everything = timer(peer, *Agentsview.search_args, "--", WORDS[0])
        if everything:
            compare(f"Search `{WORDS[0]}`, tool output too", timer(ours, "search", WORDS[0]), everything)
    if peer:
        compare(
            f"Search `{WORDS[0]}`, the server's first", timer(ours, "search", WORDS[0]), partial(first_search, peer)
        )


def first_search(peer):
    with peer.running(*peer.serve_args, "--no-sync"):
        time.sleep(SERVER_START_SECONDS)
        return peer.seconds(*Agentsview.search_args, "--fts", "--", WORDS[0])


def extracting(ours):
    files = sorted((ours.home / ".claude").rglob("*.jsonl"), key=lambda file: file.stat().st_size)
    bare = Tool(sys.executable, ours.home / "bare", ours.home / "nothing")
    for file in (min(files, key=lambda file: abs(file.stat().st_size - EXTRACT_SIZE)), files[-1]):
        times = medians(
            ROUNDS, ours=partial(ours.seconds, "extract", "--input", file), bare=partial(bare.seconds, "-c", "pass")
        )
        note = f"{times['ours'] / times['bare']:.1f} bare Python starts"
        row(f"`extract` of {file.stat().st_size / 1e6:,.0f} MB", times["ours"], note=note)


def following(ours, peer):
    peer_delay = None
    if peer:
        with peer.running(*peer.serve_args):
            peer_delay = statistics.median(peer.append_delays(5, new_folders=False))
    with ours.running("watch") as watcher:
        for label, new_folders in (("", False), (", in a new folder", True)):
            delays = ours.append_delays(60, new_folders)
            note = f"95th percentile {statistics.quantiles(delays, n=20)[-1] * 1e3:.0f} ms"
            row(
                f"Appended line to searchable{label}",
                statistics.median(delays),
                None if new_folders else peer_delay,
                note=note,
            )
        compare("List sessions, with the watcher", partial(ours.seconds, "sessions"))
        compare("Search for a question, with the watcher", partial(ours.seconds, "search", QUESTION))
        before = sum(watcher.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        share = (sum(watcher.cpu_times()[:2]) - before) / IDLE_SECONDS
        row(
            "`watch` while it tidies after an import, of a core",
            share,
            unit="%",
            note=f"{watcher.memory_info().rss / 1e6:.0f} MB",
        )


def heading(home):
    sizes = [file.stat().st_size for file in home.rglob("*") if file.is_file()]
    print(f"\n{sum(sizes) / 1e6:,.0f} MB in {len(sizes):,} files\n")
    print("| Work | clawgs | Peer | Peer / clawgs | |\n|---|---|---|---|---|", flush=True)
    return sum(sizes)


def table(history, scratch, peers, baseline, import_rounds, page_budget_ms):
    scratch.mkdir()
    ours = Ours(scratch / "ours", history)
    agentsview = peers and next(peers.glob("venv/lib/*/site-packages/agentsview/bin/agentsview"), None)
    peer = agentsview and Agentsview(agentsview, scratch / "agentsview", history)
    launcher = peers and next(peers.glob("npm/node_modules/.bin/ccusage"), None)
    ccusage = launcher and Tool(launcher, scratch / "ccusage", history)
    deja = peers and (peers / "deja").exists() and DejaVu(peers / "deja", scratch / "deja", history)
    baseline = baseline and Ours(scratch / "baseline", history, baseline)
    importers = {"agentsview": peer, "deja-vu": deja, "the baseline": baseline}
    first_import(ours, {name: tool for name, tool in importers.items() if tool}, heading(ours.home), import_rounds)
    if baseline:
        against_baseline(ours, baseline)
    reading(ours, peer, ccusage)
    everyday(ours, deja)
    extracting(ours)
    following(ours, peer)
    forgetting(ours)
    shutil.rmtree(scratch)
    run_script("pages.py", history, f"--budget={page_budget_ms}")


def run_script(name, *args):
    print(flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(name), *args], check=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--history", type=Path, help="a home folder of transcripts; by default 0.5 GB is generated")
    parser.add_argument(
        "--large", type=Path, help="a second, large home to time alone; 10 GB is generated if it is absent"
    )
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--baseline", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if not args.history:
            generate(scratch / "history", 0.5e9)
        history, peers = args.history or scratch / "history", args.peers and args.peers.resolve()
        table(history, scratch / "small", peers, args.baseline, IMPORT_ROUNDS, 100)
        if args.large:
            if not args.large.exists():
                generate(args.large, 10e9)
            table(args.large, scratch / "large", None, None, 1, 400)
    run_script("emit.py")
    run_script("hook.py")


if __name__ == "__main__":
    main()
