"""`clawgs crew`: Clawa specialists."""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from textwrap import indent

import click

from clawgs_store.cli.options import db_option, json_option
from clawgs_store.cli.output import note, print_json, print_table, styled, warn
from clawgs_store.crew import control, launch, main_session, panes, scaffold, windows
from clawgs_store.crew.config import Worker
from clawgs_store.crew.history import CrewHistory, follow_and_restore
from clawgs_store.crew.house import House
from clawgs_store.crew.monitor import Row, headline, monitor
from clawgs_store.crew.pulses import listing, scheduler
from clawgs_store.crew.pulses.definitions import find_pulse
from clawgs_store.crew.reports import all_reports
from clawgs_store.crew.watch import Watch
from clawgs_store.errors import ClawgsError
from clawgs_store.utils.text import one_line, printable
from clawgs_store.utils.times import local_time, parse_when

NO_WORKERS = "No workers yet. Add one with `clawgs crew create PURPOSE`."
CLEAR_SCREEN = "\x1b[H\x1b[2J"


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "".join(f"  clawgs crew {line}\n" for line in lines)


@click.group("crew", epilog=examples("init", 'create "Watch the release notes"', 'steer 1 "Draft 1.4"', "reports"))
@click.option("--house", "house_dir", metavar="DIR", help="The house. Default: the one at or above this folder.")
@db_option
@click.pass_context
def command(ctx: click.Context, house_dir: str | None, db_path: str | None) -> None:
    """Keep a crew of Pi specialists in tmux windows, steer them and read their reports."""
    ctx.meta["house_dir"] = house_dir


def _house(db_path: str | None) -> House:
    """Find the house, and choose the store for this process and those that it starts."""
    if db_path:
        os.environ["CLAWGS_DB"] = os.path.abspath(os.path.expanduser(db_path))
    return House.find(click.get_current_context().meta["house_dir"])


def _echo(line: str) -> None:
    click.echo(printable(line))


def _say(worker: Worker, outcome: str) -> None:
    _echo(f"{worker.id}: {outcome}")


def _for_each(workers: Iterable[Worker], act: Callable[[Worker], str]) -> None:
    """Act on each worker and print the outcome. One worker's failure does not hold up the rest."""
    failures = []
    for worker in workers:
        try:
            _say(worker, act(worker))
        except ClawgsError as error:
            failures.append(str(error))
    if failures:
        raise ClawgsError("; ".join(dict.fromkeys(failures)))


def _typed(argument: str) -> str:
    """Return the argument's text, or standard input for `-`."""
    data = sys.stdin.buffer.read(control.MAX_LINE_BYTES + 1) if argument == "-" else os.fsencode(argument)
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


@command.command(epilog=examples("init", "init ~/house"))
@click.argument("folder", required=False)
@click.pass_context
def init(ctx: click.Context, folder: str | None) -> None:
    """Start a house in FOLDER, by default this one. Files that are already there are kept."""
    house = scaffold.init_house(Path(folder or ctx.meta["house_dir"] or ".").resolve())
    _echo(f"Started a house in {house.root}. Add a worker with `clawgs crew create PURPOSE`.")


@command.command(epilog=examples('create "Watch the release notes"', 'create "Test triage" --no-start'))
@click.argument("purpose")
@click.option("--no-start", is_flag=True, help="Make the files only. This works outside tmux.")
@db_option
def create(purpose: str, no_start: bool, db_path: str | None) -> None:
    """Make a worker and open it. PURPOSE is also its first prompt."""
    house, purpose = _house(db_path), _typed(purpose)
    if not no_start:
        try:
            windows.check_can_open(house)
        except ClawgsError as error:
            raise ClawgsError(f"{str(error).rstrip('.')}. With --no-start, only the files are made.") from error
    house, worker = scaffold.create_worker(house, purpose)
    _say(worker, f"created in slot {len(house.workers)}")
    if no_start:
        follow_and_restore(house, note)
    else:
        windows.deliver(house, worker, control.mail(house, purpose), note)
        _say(worker, "opened")


@command.command(epilog=examples("up", "up 2 triage"))
@click.argument("targets", nargs=-1, metavar="[SLOT|NAME]...")
@db_option
def up(targets: tuple[str, ...], db_path: str | None) -> None:
    """Open a window for each autostart worker, or for those named. A running one is adopted."""
    house = _house(db_path)
    workers = [house.worker(target) for target in targets] or [w for w in house.workers if w.autostart]
    panes.tmux_socket()
    follow_and_restore(house, note, workers)
    if not workers:
        note("No worker has autostart. Name one to open it." if house.workers else NO_WORKERS)
    _for_each(workers, lambda worker: "opened" if windows.ensure_open(house, worker) else "already running")


@command.command(epilog=examples("jump 1", 'jump "release notes"'))
@click.argument("target", metavar="SLOT|NAME")
@db_option
def jump(target: str, db_path: str | None) -> None:
    """Go to a worker's window. A stopped worker is reopened on the same session."""
    house = _house(db_path)
    windows.jump(house, house.worker(target), note)


@command.command(epilog=examples("stop", "stop 2"))
@click.argument("targets", nargs=-1, metavar="[SLOT|NAME]...")
@db_option
def stop(targets: tuple[str, ...], db_path: str | None) -> None:
    """Close the windows of all workers, or of those named. Their sessions are kept."""
    house = _house(db_path)
    workers = [house.worker(target) for target in targets] or house.config.clawas.workers
    panes.tmux_socket()
    follow_and_restore(house, note)
    _for_each(workers, lambda worker: "stopped" if windows.stop(house, worker) else "not running")


@command.command(epilog=examples('steer 1 "Check the links"', 'steer 1 "Then tag it" --follow-up', "steer 2 - < task"))
@click.argument("target", metavar="SLOT|NAME")
@click.argument("message")
@click.option("--follow-up", is_flag=True, help="If the worker is busy, wait for its task to end.")
@click.option("--from", "sender", hidden=True, help="The id of the agent that sends this through `message_clawa`.")
@db_option
def steer(target: str, message: str, follow_up: bool, sender: str | None, db_path: str | None) -> None:
    """Send a worker MESSAGE, or standard input for `-`. A stopped worker is opened first.

    A busy worker reads it as soon as its running tool calls end.
    """
    house = _house(db_path)
    worker = house.worker(target)
    request = control.mail(house, _typed(message), sender, mode="followUp" if follow_up else "steer")
    windows.deliver(house, worker, request, note)
    _say(worker, "delivered")


@command.command("list", epilog=examples("list", "list --watch", "list --json"))
@click.option("--watch", is_flag=True, help="Keep running, and print again whenever something changes.")
@json_option
@db_option
def list_(watch: bool, as_json: bool, db_path: str | None) -> None:
    """Show each worker's slot, state and task."""
    watcher, shown = Watch(_house(db_path), warn), None
    history = CrewHistory(watcher.warn)
    for house in watcher.rounds():
        rows = monitor(house, history)
        if rows != shown:
            if as_json:
                print_json(row._asdict() for row in rows)
            else:
                print(CLEAR_SCREEN if watch and sys.stdout.isatty() else "", end="")
                _print_monitor(house, rows)
            sys.stdout.flush()
        if not watch:
            return
        shown = rows


def _print_monitor(house: House, rows: list[Row]) -> None:
    if not rows:
        note(NO_WORKERS)
        return
    print(printable(headline(house, rows)))
    cells = [(*row[:5], row.detail) for row in rows]
    print_table(("slot", "id", "title", "state", "task", "detail"), cells, keep=("state",))


@command.command(epilog=examples("reports", "reports 2 --since 12h", "reports --json"))
@click.argument("target", required=False, metavar="[SLOT|NAME]")
@click.option("--since", type=parse_when, metavar="WHEN", help="Only those since a date or a span such as 12h.")
@json_option
@db_option
def reports(target: str | None, since: str | None, as_json: bool, db_path: str | None) -> None:
    """List every report and handoff, oldest first. Listing them marks nothing as read."""
    house = _house(db_path)
    workers = [house.worker(target)] if target else house.config.clawas.workers
    found = [r for r in all_reports(house, workers, CrewHistory(warn)) if r.timestamp >= (since or "")]
    if as_json:
        print_json(report._asdict() for report in found)
        return
    for report in found:
        when = local_time(report.timestamp) or "-"
        print(styled(printable(f"{when}  {one_line(report.title, 80)}  ({report.kind})"), bold=True))
        print(indent(printable(report.text), "  "), end="\n\n")
    if not found:
        note("No reports.")


@command.group(invoke_without_command=True, epilog=examples("pulses", "pulses --watch", "pulses run weekly-review"))
@click.option("--watch", is_flag=True, help="Keep running, and fire each Pulse when it is due. This spends tokens.")
@json_option
@db_option
@click.pass_context
def pulses(ctx: click.Context, watch: bool, as_json: bool, db_path: str | None) -> None:
    """List the crew's scheduled jobs, with each one's next and last run."""
    if ctx.invoked_subcommand:
        return
    house = _house(db_path)
    rows = listing.list_pulses(house, CrewHistory(warn), scheduler.current_time())
    if as_json:
        print_json(row._asdict() for row in rows)
    elif rows:
        print_table(listing.HEADERS, [row.cells() for row in rows], right=["cost"], keep=["id", "next", "last run"])
    else:
        note(listing.NO_PULSES)
    watcher = Watch(house, warn)
    for error in filter(None, (row.error for row in rows)):
        watcher.warn(error)
    for house in watcher.rounds() if watch else ():
        with watcher.carrying_on():
            scheduler.fire_due(house, scheduler.current_time(), note, watcher.warn)


@pulses.command(epilog=examples("pulses run weekly-review", "pulses run docs:link-check"))
@click.argument("target", metavar="ID")
@db_option
def run(target: str, db_path: str | None) -> None:
    """Start a Pulse now, in its quiet hours too. ID is its id, OWNER:ID or its title."""
    house = _house(db_path)
    scheduler.run_now(house, find_pulse(house, target), _echo)


@command.command(hidden=True)
@click.argument("name", type=click.Choice(list(main_session.COMMANDS)))
@click.argument("selected")
def slash(name: str, selected: str) -> None:
    """Run one of the main session's commands on standard input. Our Pi extension calls this."""
    main_session.COMMANDS[name](_house(None), _typed("-").strip(), selected, _echo)


@command.command(hidden=True)
@click.option("--autostart", is_flag=True)
def attend(autostart: bool) -> None:
    """Feed the main session's monitor, and fire Pulses. Our Pi extension calls this."""
    main_session.attend(_house(None), autostart)


@command.command(hidden=True)
@click.argument("target")
def adopt(target: str) -> None:
    """Record which session a running worker is in. Our Pi extension calls this after /new."""
    house = _house(None)
    windows.adopt(house, house.worker(target))


@command.command(epilog=examples("main", "main -- --continue"))
@click.argument("pi_args", nargs=-1, metavar="[-- PI_OPTION...]")
@db_option
def main(pi_args: tuple[str, ...], db_path: str | None) -> None:
    """Run the main Pi session here. It opens the autostart workers, shows their state and fires Pulses."""
    house = _house(db_path)
    pi = launch.main_command(house, list(pi_args))
    follow_and_restore(house, note)
    control.make_socket_dir(house)
    os.chdir(pi.cwd)
    os.execve(pi.args[0], pi.args, pi.env)
