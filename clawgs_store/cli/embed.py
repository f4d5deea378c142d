"""`clawgs embed`."""

import sys

import click

from clawgs_store.cli.options import db_option

# Turns in one write, and so the most work that stopping loses.
BATCH = 50


@click.command(
    epilog="""\b
Examples:
  clawgs embed
  clawgs embed --model ~/models/all-MiniLM-L6-v2
  clawgs embed --off
"""
)
@click.option("--model", metavar="NAME|FOLDER", help="An ONNX model on the Hugging Face Hub, or in a folder.")
@click.option("--off", is_flag=True, help="Delete the vectors, and search by words alone.")
@db_option
def command(model: str | None, off: bool, db_path: str | None) -> None:
    """Let search find turns by their meaning too, with a small model that runs on this machine.

    It needs the `semantic` extra. The first run downloads the model. Stop it at any time, and run it again to go on.
    From then on `clawgs watch` and `serve` embed new turns.
    """
    from clawgs_store.cli.store import store_to_change
    from clawgs_store.search import vectors
    from clawgs_store.utils.text import counted

    if off and model:
        raise click.UsageError("give --model or --off, not both.")
    db = store_to_change(db_path)
    if off:
        vectors.turn_off(db)
        print("Search by meaning is off.")
        return
    vectors.choose_model(db, model or vectors.model_name(db) or vectors.DEFAULT_MODEL)
    total, done = vectors.waiting(db), 0
    with click.progressbar(length=total, label="Embedding", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        while count := vectors.embed_some(db, BATCH):
            bar.update(count)
            done += count
    print(f"Embedded {counted(done, 'turn')} with {vectors.model_name(db)}. Search now goes by meaning too.")
