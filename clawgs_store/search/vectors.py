"""Search by meaning: keeping a vector for each turn, and finding the turns that are near a query.

It is off until `choose_model` has run, and until then nothing here loads the model's libraries.
"""

import os
import sqlite3
from typing import TYPE_CHECKING

from clawgs_store.db.store import Store
from clawgs_store.search import hits
from clawgs_store.utils.event_ids import SAID, WEIGHT_MASK

if TYPE_CHECKING:
    from clawgs_store.search.model import Model

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# Characters of a turn that are embedded. A long prompt must leave room for the outcome.
PROMPT_LENGTH, OUTCOME_LENGTH = 500, 1500
NEAREST_TURNS = 300
NOTHING_TO_EMBED = 0
_WAITING = "digest IS NULL AND length"


def model_name(db: sqlite3.Connection) -> str | None:
    row = db.execute("SELECT name FROM embedding_model").fetchone()
    return row[0] if row else None


def choose_model(db: Store, name: str) -> None:
    """Turn search by meaning on, downloading the model if need be. Another model's vectors are dropped."""
    from clawgs_store.search import model

    held = db.execute("SELECT name, folder, checksum FROM embedding_model").fetchone()
    is_at_hand = held and held["name"] == name and model.is_in(held["folder"])
    folder = held["folder"] if is_at_hand else model.folder_of(name)
    name = folder if os.path.isdir(os.path.expanduser(name)) else name  # A relative path would not hold.
    checksum = model.Model(folder).checksum()
    with db.writing():
        if not db.execute("SELECT 1 FROM embedding_model WHERE checksum = ?", (checksum,)).fetchone():
            _drop_vectors(db)
        db.execute("DELETE FROM embedding_model")
        db.execute("INSERT INTO embedding_model VALUES (?, ?, ?)", (name, folder, checksum))


def turn_off(db: Store) -> None:
    with db.writing():
        _drop_vectors(db)
        db.execute("DELETE FROM embedding_model")


def _drop_vectors(db: Store) -> None:
    db.execute("DELETE FROM vectors")
    db.execute("UPDATE turns SET digest = NULL")


def waiting(db: sqlite3.Connection) -> int:
    """Count the turns that are new or have changed since they were embedded."""
    return int(db.execute(f"SELECT count(*) FROM turns WHERE {_WAITING}").fetchone()[0])


def embed_some(db: Store, count: int) -> int:
    """Embed up to `count` waiting turns, the latest first, in one short write. Return how many there were."""
    with db.reading():
        chosen = db.execute("SELECT folder, checksum FROM embedding_model").fetchone()
        turns = db.execute(f"SELECT id FROM turns WHERE {_WAITING} ORDER BY id DESC LIMIT ?", (count,)).fetchall()
        if not chosen or not turns:
            return 0
        texts = {id: _text_of(db, id) for (id,) in turns}
    model = _load(*chosen)
    is_held = "SELECT 1 FROM vectors WHERE digest = ?"
    new = {
        text: model.embed(text)
        for text in set(texts.values())
        if text and not db.execute(is_held, (_digest(text),)).fetchone()
    }
    with db.writing():
        if not db.execute("SELECT 1 FROM embedding_model WHERE checksum = ?", (chosen[1],)).fetchone():
            return len(turns)
        # Meanwhile a turn may have grown, or been forgotten.
        for id, text in texts.items():
            if _text_of(db, id) == text:
                if text in new:
                    db.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", (_digest(text), new[text]))
                if not text or db.execute(is_held, (_digest(text),)).fetchone():
                    db.execute("UPDATE turns SET digest = ? WHERE id = ?", (_digest(text), id))
        if not waiting(db):
            db.execute("DELETE FROM vectors WHERE digest IN unused_vectors")
    return len(turns)


def nearest_turns(db: sqlite3.Connection, text: str) -> dict[int, float]:
    """Find the ids of the turns that are nearest in meaning to a text, with their cosines, the nearest first."""
    chosen = db.execute("SELECT folder, checksum FROM embedding_model").fetchone()
    if not chosen:
        return {}
    model = _load(*chosen)
    rows = db.execute("SELECT id, vector FROM turns CROSS JOIN vectors USING (digest)").fetchall()
    return {rows[place][0]: cosine for place, cosine in model.nearest(text, [row[1] for row in rows], NEAREST_TURNS)}


def _load(folder: str, checksum: str) -> "Model":
    from clawgs_store.search import model

    return model.load(folder, checksum)


def _text_of(db: sqlite3.Connection, turn_id: int) -> str:
    """Give what was asked and answered in a turn. Copies and automatic reviews give nothing."""
    parts = []
    for id, length in zip(hits.turn_of(db, turn_id), (PROMPT_LENGTH, OUTCOME_LENGTH), strict=True):
        if id and id >= turn_id and id & WEIGHT_MASK == SAID:
            sql = "SELECT substr(text, 1, ?) FROM entries JOIN texts USING (id) WHERE id = ? AND NOT duplicate"
            parts += [row[0] for row in db.execute(sql, (length, id))]
    return "\n".join(parts).strip()


def _digest(text: str) -> int:
    from hashlib import blake2b  # Every search loads this module, and few need it.

    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1 if text else NOTHING_TO_EMBED
