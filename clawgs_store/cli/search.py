"""`clawgs search`."""

import re
from typing import Any

import click

from clawgs_store.cli.filters import filter_options
from clawgs_store.cli.options import complete_session, db_option, json_option, limit_option, mask_option
from clawgs_store.cli.search_results import JSON_HITS, SESSIONS, print_search
from clawgs_store.reports.listing import EVENT_TYPES
from clawgs_store.search.engine import Order
from clawgs_store.search.words import Mode


class WordsCommand(click.Command):
    """People search for flags such as `--no-verify`, so one that is not ours is a word, unless it looks like a slip."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # Shell completion, of a line that is not finished.
            return super().parse_args(ctx, args)
        options = {name: param for param in self.get_params(ctx) for name in param.opts if name.startswith("-")}
        words: list[str] = []
        given, rest = [], iter(args)
        for arg in rest:
            option = options.get(arg.partition("=")[0] if arg.startswith("--") else re.sub(r"\d+$", "", arg))
            if arg == "--":
                words += rest
            elif isinstance(option, click.Option):
                given.append(arg)
                if arg in options and not option.is_flag:
                    if (value := next(rest, None)) is None:
                        raise click.UsageError(f"{arg} needs a value. To search for it, put `--` before it.")
                    given.append(value)
            else:
                _refuse_slip(arg, list(options))
                words.append(arg)
        return super().parse_args(ctx, [*given, "--", *words])


def _refuse_slip(word: str, options: list[str]) -> None:
    if word.startswith("--"):
        from difflib import get_close_matches

        for meant in get_close_matches(word.partition("=")[0], options, 1, 0.84):
            raise click.UsageError(f"no option {word}. Did you mean {meant}? To search for it, put `--` before it.")


@click.command(
    cls=WordsCommand,
    epilog="""\b
Examples:
  clawgs search how did we fix the flaky login test
  clawgs search CartTotal
  clawgs search '"connection refused"' --since 30d
  clawgs search 'migrat*' --project . --type user_message
  clawgs search --exact flaky timeout
  clawgs search --regex 'port 80[0-9]{2}' --json
""",
)
@click.argument("words", nargs=-1, required=True)
@click.option("--exact", is_flag=True, help="Require every word, spelled as it was typed.")
@click.option("--substring", is_flag=True, help="Scan for exactly this text, inside words too.")
@click.option("--regex", is_flag=True, help="Scan for a Python regular expression.")
@filter_options
@click.option("--type", type=click.Choice(EVENT_TYPES), multiple=True, help="Only events of this type.")
@click.option("--tool", metavar="NAME", multiple=True, help="Only this tool's input and output.")
@click.option(
    "--session",
    metavar="ID",
    shell_complete=complete_session,
    help="Only this session and its subagents, with more of its hits.",
)
@click.option("--order", type=click.Choice(["rank", "date"]), default="rank", help="The best first, or the latest.")
@limit_option(f"How many sessions ({SESSIONS}), or hits with --json ({JSON_HITS}) or --session ({SESSIONS}).")
@mask_option
@json_option
@click.option("--full", is_flag=True, help="With --json, add each event's whole text.")
@db_option
def command(
    words: tuple[str, ...],
    exact: bool,
    substring: bool,
    regex: bool,
    order: Order,
    limit: int | None,
    as_json: bool,
    full: bool,
    db_path: str | None,
    **narrowing: Any,
) -> None:
    """Find sessions by anything that was said or done in them.

    Type a question, a few words, a part of a name or an error. Exact matches come first, then near ones.
    "Two words" in quotes must be there as a phrase, and word* as a prefix.
    """
    if exact + substring + regex > 1:
        raise click.UsageError("give only one of --exact, --substring and --regex.")
    mode: Mode = "substring" if substring else "regex" if regex else "exact" if exact else "words"
    print_search(
        " ".join(words), mode=mode, order=order, limit=limit, as_json=as_json, full=full, db_path=db_path, **narrowing
    )
