"""`clawgs doctor`."""

import click

from clawgs_store.cli.options import db_option, json_option
from clawgs_store.cli.output import print_json, styled
from clawgs_store.maintenance.doctor import examine
from clawgs_store.maintenance.doctor.findings import Finding
from clawgs_store.utils.text import printable

ITEMS_SHOWN = 8
COLOURS = {"ok": "green", "note": "cyan", "warning": "yellow", "error": "red"}
INDENT = " " * 9


@click.command(
    epilog="""\b
Examples:
  clawgs doctor
  clawgs doctor --quick --all
  clawgs doctor --json | jq '.[] | select(.status != "ok")'
"""
)
@click.option("--quick", is_flag=True, help="Leave out the checks that read the whole store.")
@click.option("--all", "in_full", is_flag=True, help=f"List every file, not the first {ITEMS_SHOWN} of each check.")
@json_option
@db_option
def command(quick: bool, in_full: bool, as_json: bool, db_path: str | None) -> None:
    """Check the store and its sources, and say what to do about each fault.

    It changes nothing, and exits 1 if it finds an error.
    """
    findings = {}
    for check, finding in examine(db_path, quick):
        findings[check] = finding
        if not as_json:
            _print(check, finding, None if in_full or check == "roots" else ITEMS_SHOWN)
    if as_json:
        print_json(
            {"check": check, **finding._asdict(), "items": [item._asdict() for item in finding.items]}
            for check, finding in findings.items()
        )
    if any(finding.status == "error" for finding in findings.values()):
        click.get_current_context().exit(1)


def _print(check: str, finding: Finding, limit: int | None) -> None:
    lines = [f"{check}: {finding.summary}"]
    for path, detail, offset in finding.items[:limit]:
        place = "" if path is None else f"{path}: " if offset is None else f"{path}, byte {offset}: "
        lines.append(f"  {place}{detail}")
    if limit and len(finding.items) > limit:
        lines.append(f"  and {len(finding.items) - limit:,} more; --all lists them")
    if finding.advice:
        lines.append(f"To do: {finding.advice}")
    text = f"\n{INDENT}".join(printable(line).replace("\n", " ") for line in lines)
    print(styled(finding.status.ljust(len(INDENT)), fg=COLOURS[finding.status]) + text, flush=True)
