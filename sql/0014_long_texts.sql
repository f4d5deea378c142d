-- Agents read the same files again and again, so a long output is stored once. The view `texts` hides that.
CREATE TABLE long_texts (
    digest INTEGER NOT NULL UNIQUE,
    text TEXT NOT NULL
);

ALTER TABLE texts RENAME TO entry_texts;
-- If this is set, `text` is empty.
ALTER TABLE entry_texts ADD COLUMN long_digest INTEGER;
CREATE INDEX entry_texts_long ON entry_texts (long_digest) WHERE long_digest IS NOT NULL;

CREATE TRIGGER long_text_removed AFTER DELETE ON entry_texts WHEN old.long_digest IS NOT NULL
BEGIN
    DELETE FROM long_texts
    WHERE digest = old.long_digest AND NOT EXISTS (SELECT 1 FROM entry_texts WHERE long_digest = old.long_digest);
END;

CREATE TRIGGER long_text_replaced AFTER UPDATE OF long_digest ON entry_texts WHEN old.long_digest IS NOT NULL
BEGIN
    DELETE FROM long_texts
    WHERE digest = old.long_digest AND NOT EXISTS (SELECT 1 FROM entry_texts WHERE long_digest = old.long_digest);
END;

DROP TRIGGER duplicate_changed;
CREATE TRIGGER duplicate_changed AFTER UPDATE OF duplicate ON entries
WHEN new.duplicate != old.duplicate AND new.id <= (SELECT indexed_until FROM transcripts WHERE id = new.transcript_id)
BEGIN
    INSERT INTO events_fts (events_fts, rowid, text)
    SELECT iif(new.duplicate, 'delete', NULL), id, coalesce(spaced, long_texts.text, entry_texts.text)
    FROM entry_texts LEFT JOIN long_texts ON digest = long_digest WHERE id = new.id;
END;

-- It runs first, while the old long text is still there.
DROP TRIGGER text_changed;
CREATE TRIGGER text_changed BEFORE UPDATE ON entry_texts
WHEN EXISTS (
    SELECT 1 FROM entries JOIN transcripts ON transcripts.id = transcript_id
    WHERE entries.id = new.id AND entries.id <= indexed_until AND NOT duplicate
) AND coalesce(old.spaced, (SELECT text FROM long_texts WHERE digest = old.long_digest), old.text)
    != coalesce(new.spaced, (SELECT text FROM long_texts WHERE digest = new.long_digest), new.text)
BEGIN
    INSERT INTO events_fts (events_fts, rowid, text)
    VALUES ('delete', old.id, coalesce(old.spaced, (SELECT text FROM long_texts WHERE digest = old.long_digest), old.text));
    INSERT INTO events_fts (rowid, text)
    VALUES (new.id, coalesce(new.spaced, (SELECT text FROM long_texts WHERE digest = new.long_digest), new.text));
END;

-- For `usage --waste`.
DROP INDEX entries_huge;
CREATE INDEX entries_huge ON entries (id, timestamp, text_length)
WHERE text_length >= 20000 AND event_type = 'tool_result' AND NOT duplicate;

CREATE INDEX entries_compactions ON entries (id) WHERE subtype = 'compaction' AND NOT duplicate;
