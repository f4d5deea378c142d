"""The `clawgs` command."""

import gc
import sys


def main() -> None:
    # Modules and rows leave no cycles, so frequent collections find nothing and cost a tenth of a command.
    gc.set_threshold(100_000)
    name, *args = sys.argv[1:] or [""]
    # A hook runs for every tool call and must never fail, so it skips click, its start-up time and its exit codes.
    if name == "claude-hook-notify" and not {"-h", "--help"} & set(args):
        from clawgs_store.cli.hook import main as hook

        hook(args)
        return
    from clawgs_store.cli.running import run

    # Words alone leave nothing to parse, and click takes longer to load than they take to find.
    words = [arg for arg in args if arg != "--json"]
    if name == "search" and words and not any(word.startswith("-") for word in words):
        from clawgs_store.cli.search_results import print_search

        run(lambda: print_search(" ".join(words), as_json="--json" in args))
    else:
        from clawgs_store.cli.group import dispatch

        run(dispatch)


if __name__ == "__main__":
    main()
