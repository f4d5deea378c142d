-- What ranked search needs beside `events_fts`. New entries are added in bulk by `ingest/index.py`.

-- For what was said: its camelCase names, split into words.
ALTER TABLE texts ADD COLUMN name_parts TEXT;

-- What was said, by word stem. It is a twentieth of the text, and most of what a question is ranked on.
CREATE VIRTUAL TABLE messages_fts USING fts5 (
    text, name_parts, content="searchable_messages", content_rowid="id", tokenize="porter unicode61", columnsize=0
);
INSERT INTO messages_fts (messages_fts, rank) VALUES ('hashsize', 16777216);
INSERT INTO messages_fts (rowid, text)
SELECT x.id, coalesce(x.spaced, x.text) FROM transcripts AS t
CROSS JOIN entries AS e ON e.id BETWEEN t.first_id AND t.indexed_until CROSS JOIN texts AS x ON x.id = e.id
WHERE e.id & 3 = 0 AND NOT e.duplicate ORDER BY t.id;

-- Each place of each word in the two indexes. They store nothing.
CREATE VIRTUAL TABLE messages_fts_terms USING fts5vocab (messages_fts, instance);
CREATE VIRTUAL TABLE events_fts_terms USING fts5vocab (events_fts, instance);

CREATE TRIGGER message_duplicate_changed AFTER UPDATE OF duplicate ON entries
WHEN new.id & 3 = 0 AND new.duplicate != old.duplicate
    AND new.id <= (SELECT indexed_until FROM transcripts WHERE id = new.transcript_id)
BEGIN
    INSERT INTO messages_fts (messages_fts, rowid, text, name_parts)
    SELECT iif(new.duplicate, 'delete', NULL), id, coalesce(spaced, text), name_parts FROM texts WHERE id = new.id;
    UPDATE turns SET digest = NULL WHERE id = (
        SELECT max(id) FROM turns
        WHERE id BETWEEN (SELECT first_id FROM transcripts WHERE id = new.transcript_id) AND new.id
    );
END;

CREATE TRIGGER message_changed AFTER UPDATE ON texts
WHEN new.id & 3 = 0 AND new.id <= (
    SELECT indexed_until FROM entries JOIN transcripts ON transcripts.id = transcript_id WHERE entries.id = new.id
)
BEGIN
    INSERT INTO messages_fts (messages_fts, rowid, text, name_parts)
    SELECT 'delete', id, coalesce(old.spaced, old.text), old.name_parts FROM entries WHERE id = old.id AND NOT duplicate;
    INSERT INTO messages_fts (rowid, text, name_parts)
    SELECT id, coalesce(new.spaced, new.text), new.name_parts FROM entries WHERE id = new.id AND NOT duplicate;
    UPDATE turns SET length = length + length(new.text) - length(old.text), digest = NULL
    WHERE id = (
        SELECT max(id) FROM turns WHERE id <= new.id AND id >= (
            SELECT first_id FROM entries JOIN transcripts ON transcripts.id = transcript_id WHERE entries.id = new.id
        )
    );
END;

-- The camelCase names in the text, so that a part of one is found without a scan.
CREATE TABLE names (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);
CREATE VIRTUAL TABLE names_fts USING fts5 (
    name, content="names", content_rowid="id", tokenize="trigram", detail=none, columnsize=0
);

CREATE TRIGGER name_added AFTER INSERT ON names
BEGIN
    INSERT INTO names_fts (rowid, name) VALUES (new.id, new.name);
END;

CREATE TRIGGER name_removed AFTER DELETE ON names
BEGIN
    INSERT INTO names_fts (names_fts, rowid, name) VALUES ('delete', old.id, old.name);
END;

-- A turn is a prompt and all that follows it, up to the next turn's id. What precedes the first prompt is one too.
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,             -- that of its prompt, or its transcript's `first_id`
    length INTEGER NOT NULL DEFAULT 0,  -- the characters that were said in it
    digest INTEGER                      -- its row of `vectors`; NULL until it is embedded, and 0 if it has nothing to embed
);
INSERT INTO turns (id) SELECT first_id FROM transcripts WHERE indexed_until UNION SELECT id FROM entries
WHERE event_type IN ('user_message', 'command') OR subtype = 'brief';
UPDATE turns SET length = (
    SELECT coalesce(sum(text_length), 0) FROM entries WHERE id & 3 = 0 AND id >= turns.id
        AND id < coalesce((SELECT min(id) FROM turns AS next WHERE next.id > turns.id), 1 << 62)
);
CREATE INDEX turns_to_embed ON turns (id) WHERE digest IS NULL AND length;

-- The meaning of turns, once `clawgs embed` has run. They are keyed by content, so copies and rebuilds cost nothing.
CREATE TABLE vectors (
    digest INTEGER PRIMARY KEY,  -- a hash of the text that was embedded
    vector BLOB NOT NULL         -- a signed byte for each dimension
);

-- At most one row: the model that made the vectors.
CREATE TABLE embedding_model (
    name TEXT NOT NULL,    -- as it was asked for
    folder TEXT NOT NULL,  -- where its files are
    checksum TEXT NOT NULL -- of its weights
);
