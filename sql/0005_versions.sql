-- Versioned readers, rows that outlive a rewrite of their file, and one flag for duplicates.
-- The rows of the last format stay usable. Their reader version is 0, so each file is derived again when there is time.

ALTER TABLE follows RENAME TO sources;
ALTER TABLE passed_over RENAME TO skipped_files;
-- It also holds the last good version of each document, compressed.
ALTER TABLE packed_pieces RENAME TO originals;
ALTER TABLE places RENAME TO repositories;
ALTER TABLE folders RENAME TO cwd_hints;
ALTER TABLE spills RENAME TO external_outputs;

ALTER TABLE files RENAME COLUMN memory TO reader_state;
ALTER TABLE files ADD COLUMN reader_version INTEGER NOT NULL DEFAULT 0;
-- The machine that first read it. If NULL, its root's. A store may be copied to another machine.
ALTER TABLE files ADD COLUMN first_host TEXT;
-- The chunks of a 'document' or of a session in a 'database' are a log of its records. 'json' is a document kept whole.
UPDATE files SET format = 'json' WHERE format = 'document';
CREATE INDEX files_by_reader ON files (agent, reader_version);
DROP INDEX files_scanned;
-- All that a scan compares, so that it does not page through every reader's state.
CREATE INDEX files_scanned ON files (
    root_id, path, disk_size, mtime_ns, ctime_ns, missing, size, agent, name, replaced_at, format, role
);

-- The last format was written without `secure_delete`, so only a VACUUM clears what it deleted.
ALTER TABLE store ADD COLUMN needs_vacuum INTEGER NOT NULL DEFAULT 0;
UPDATE store SET needs_vacuum = EXISTS (SELECT 1 FROM files) OR EXISTS (SELECT 1 FROM forgotten);

-- An idle watcher compresses the archive harder than an import has time to. It has reached this chunk.
ALTER TABLE store ADD COLUMN last_recompressed INTEGER NOT NULL DEFAULT 0;

-- No transcript's id is used twice, so an event's id never comes to name other text. The last format did not keep
-- count, and the gap allows for the ids that it had freed.
ALTER TABLE store ADD COLUMN last_transcript_id INTEGER NOT NULL DEFAULT 0;
UPDATE store SET last_transcript_id = coalesce((SELECT max(id) FROM transcripts), 0) + 1000
WHERE EXISTS (SELECT 1 FROM files) OR EXISTS (SELECT 1 FROM forgotten);
CREATE TRIGGER transcript_added AFTER INSERT ON transcripts
BEGIN
    UPDATE store SET last_transcript_id = max(last_transcript_id, new.id);
END;

ALTER TABLE transcripts RENAME COLUMN stand_in TO fallback;
ALTER TABLE transcripts RENAME COLUMN slot TO named_session;
-- Transcripts that may share history have one `family`. Duplicates are looked for inside a family.
ALTER TABLE transcripts ADD COLUMN family INTEGER NOT NULL DEFAULT 0;
UPDATE transcripts SET family = min(id, coalesce((SELECT min(other_id) FROM kin WHERE transcript_id = transcripts.id), id));
DROP TABLE kin;
CREATE INDEX transcripts_by_family ON transcripts (family);

DROP INDEX entries_by_identity;
DROP INDEX entries_prompts;
DROP TRIGGER entry_shadowed;
DROP TRIGGER text_replaced;
ALTER TABLE entries RENAME COLUMN shadowed TO duplicate;
-- 1 if the agent has since taken its record out of the file.
ALTER TABLE entries RENAME COLUMN inherited TO removed;
ALTER TABLE entries ADD COLUMN family INTEGER NOT NULL DEFAULT 0;
UPDATE entries SET family = coalesce((SELECT family FROM transcripts WHERE id = transcript_id), 0), removed = 0;
CREATE INDEX entries_by_text ON entries (family, text_hash, duplicate);
CREATE INDEX entries_prompts ON entries (id, position) WHERE event_type = 'user_message' AND NOT duplicate;

-- New entries are indexed in bulk. These keep the index right when an indexed one changes.
CREATE TRIGGER duplicate_changed AFTER UPDATE OF duplicate ON entries
WHEN new.duplicate != old.duplicate AND new.id <= (SELECT indexed_until FROM transcripts WHERE id = new.transcript_id)
BEGIN
    INSERT INTO events_fts (events_fts, rowid, text)
    SELECT iif(new.duplicate, 'delete', NULL), id, coalesce(spaced, text) FROM texts WHERE id = new.id;
END;

CREATE TRIGGER text_changed AFTER UPDATE ON texts
WHEN EXISTS (
    SELECT 1 FROM entries JOIN transcripts ON transcripts.id = transcript_id
    WHERE entries.id = new.id AND entries.id <= indexed_until AND NOT duplicate
)
BEGIN
    INSERT INTO events_fts (events_fts, rowid, text) VALUES ('delete', old.id, coalesce(old.spaced, old.text));
    INSERT INTO events_fts (rowid, text) VALUES (new.id, coalesce(new.spaced, new.text));
END;

-- Made anew for its indexes: the response that counts is found in one step, however many copies it has.
ALTER TABLE responses RENAME TO old_responses;
CREATE TABLE responses (
    id INTEGER PRIMARY KEY,
    transcript_id INTEGER NOT NULL,
    entry_id INTEGER,
    key INTEGER NOT NULL,  -- a hash of the response's id
    position INTEGER NOT NULL,
    names_other INTEGER NOT NULL,
    timestamp TEXT,
    model TEXT,
    git_branch TEXT,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    cache_write_1h_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    duplicate INTEGER NOT NULL DEFAULT 0,
    quarter TEXT AS (coalesce(
        substr(timestamp, 1, 14) || substr('00153045', substr(timestamp, 15, 2) / 15 * 2 + 1, 2) || ':00.000Z', ''
    )),
    context INTEGER AS (input_tokens + cache_read_tokens + cache_write_tokens),
    UNIQUE (transcript_id, key)
);
INSERT INTO responses SELECT
    id, transcript_id, entry_id, key, position, names_other, timestamp, model, git_branch, input_tokens,
    cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens, inherited
FROM old_responses;
DROP TABLE old_responses;
CREATE INDEX responses_by_key ON responses (key, duplicate);
CREATE INDEX responses_by_entry ON responses (entry_id);

-- New responses are summed in bulk. Later their counts only grow, and they keep their time, model and branch.
CREATE TRIGGER response_changed AFTER UPDATE ON responses
WHEN (new.duplicate, new.context, new.cache_write_1h_tokens, new.output_tokens)
    != (old.duplicate, old.context, old.cache_write_1h_tokens, old.output_tokens)
BEGIN
    UPDATE usage_quarters SET
        max_context = max(max_context, new.context),
        responses = responses + old.duplicate - new.duplicate,
        input_tokens = input_tokens + iif(new.duplicate, 0, new.input_tokens) - iif(old.duplicate, 0, old.input_tokens),
        cache_read_tokens = cache_read_tokens
            + iif(new.duplicate, 0, new.cache_read_tokens) - iif(old.duplicate, 0, old.cache_read_tokens),
        cache_write_tokens = cache_write_tokens
            + iif(new.duplicate, 0, new.cache_write_tokens) - iif(old.duplicate, 0, old.cache_write_tokens),
        cache_write_1h_tokens = cache_write_1h_tokens
            + iif(new.duplicate, 0, min(new.cache_write_1h_tokens, new.cache_write_tokens))
            - iif(old.duplicate, 0, min(old.cache_write_1h_tokens, old.cache_write_tokens)),
        output_tokens = output_tokens
            + iif(new.duplicate, 0, new.output_tokens) - iif(old.duplicate, 0, old.output_tokens)
    WHERE (transcript_id, quarter, model, git_branch)
        = (new.transcript_id, new.quarter, coalesce(new.model, ''), coalesce(new.git_branch, ''));
END;

-- The last format's views gave Codex's transcripts a commit signal from the start. Now its reader says so.
INSERT INTO signals (transcript_id, kind)
SELECT transcripts.id, 'commit' FROM transcripts JOIN files ON files.id = file_id
WHERE agent = 'codex' AND role = 'transcript';
