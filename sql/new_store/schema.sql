-- Made by tests/new_store.py. It makes what all the migrations do, in a fifth of their time.

PRAGMA application_id = 1129070935;

CREATE TABLE store (
    id TEXT NOT NULL
, needs_vacuum INTEGER NOT NULL DEFAULT 0, last_recompressed INTEGER NOT NULL DEFAULT 0, last_transcript_id INTEGER NOT NULL DEFAULT 0, path TEXT, is_own INTEGER);

CREATE TABLE roots (
    id INTEGER PRIMARY KEY,
    store_id TEXT NOT NULL,
    host TEXT NOT NULL,
    agent TEXT NOT NULL,
    path TEXT NOT NULL,
    UNIQUE (store_id, agent, path)
);

CREATE TABLE "sources" (
    root_id INTEGER NOT NULL REFERENCES roots,
    part TEXT NOT NULL,   -- a file or folder inside the root, or '' for all of the agent's folders
    since TEXT NOT NULL,  -- sessions last active before this are left out; '' leaves none out
    PRIMARY KEY (root_id, part)
) WITHOUT ROWID;

CREATE TABLE files (
    id INTEGER PRIMARY KEY,
    root_id INTEGER NOT NULL REFERENCES roots,
    agent TEXT NOT NULL,
    name TEXT NOT NULL,        -- its identity in the root, which outlives moves and compression
    format TEXT NOT NULL,      -- 'lines', 'document' (one JSON value), 'text' (one plain string) or 'opaque'
    role TEXT NOT NULL,        -- 'transcript' or 'side'
    session_id TEXT NOT NULL,  -- the top-level session that its path names; '' if many sessions share the file
    path TEXT NOT NULL,        -- where it was last seen, relative to the root
    missing INTEGER NOT NULL DEFAULT 0,
    replaced_at TEXT,
    -- The file on disk when it was last read to its end. `disk_size` is -1 while a read is part-way.
    disk_size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    ctime_ns INTEGER NOT NULL,
    inode INTEGER NOT NULL,
    -- The cursor. Each write names the `revision` that it read and sets a new random one.
    revision INTEGER NOT NULL,
    size INTEGER NOT NULL,           -- bytes archived, unpacked
    line_start INTEGER NOT NULL,     -- where the line without a newline starts
    applied_until INTEGER NOT NULL,  -- records that start before this have given their facts
    records INTEGER NOT NULL,        -- ended lines that are JSON
    malformed INTEGER NOT NULL,      -- ended lines that are not
    tail TEXT,                       -- the unended line: 'record', 'malformed' or NULL for none
    reader_state BLOB,                     -- what the reader needs to go on
    -- The conversation that a replaced version held. Its rows are gone, and its path may name another session or none.
    former_session_id TEXT,
    -- Where several roots hold one transcript, the rows of the copy with the lowest rank count.
    copy_rank INTEGER NOT NULL DEFAULT 100000
, reader_version INTEGER NOT NULL DEFAULT 0, first_host TEXT);

CREATE TABLE chunks (
    id INTEGER PRIMARY KEY,
    file_id INTEGER NOT NULL REFERENCES files,
    start INTEGER NOT NULL,
    size INTEGER NOT NULL,
    data BLOB NOT NULL,  -- one zstd frame, with a checksum
    UNIQUE (file_id, start)
);

CREATE TABLE "originals" (
    file_id INTEGER NOT NULL REFERENCES files,
    start INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (file_id, start)
);

CREATE TABLE "skipped_files" (
    root_id INTEGER NOT NULL REFERENCES roots,
    path TEXT NOT NULL,
    disk_size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    active_at TEXT,  -- its last activity, if it was too old; NULL if it is no transcript
    PRIMARY KEY (root_id, path)
) WITHOUT ROWID;

CREATE TABLE forgotten (
    digest BLOB PRIMARY KEY,
    kind TEXT NOT NULL,  -- 'session', 'folder', 'file' or 'line' (of a shared file)
    forgotten_at TEXT NOT NULL,
    is_wiped INTEGER NOT NULL  -- 0 while its bytes may still be in the index, free pages or the WAL
) WITHOUT ROWID;

CREATE TABLE "repositories" (
    cwd TEXT PRIMARY KEY,
    worktree TEXT NOT NULL,        -- the top of the checkout
    repository TEXT,               -- the top of the main checkout, if the path or the disk says
    repository_name TEXT NOT NULL  -- failing that, a known repository of this name is taken
, remote TEXT, stated_remote TEXT) WITHOUT ROWID;

CREATE TABLE transcripts (
    id INTEGER PRIMARY KEY,
    file_id INTEGER NOT NULL REFERENCES files,
    named_session TEXT NOT NULL,      -- '' for the file's own session, else the session that its records name
    file_key TEXT NOT NULL,  -- orders a session's files, whatever order they were imported in
    session_id TEXT NOT NULL,
    kind TEXT,               -- 'main', 'subagent' or 'review'; NULL if the file holds no conversation
    parent_session_id TEXT,
    forked_from TEXT,
    cwd TEXT,
    git_branch TEXT,
    title TEXT,
    title_rank INTEGER,      -- the lowest wins
    last_activity_at TEXT,
    copied_until INTEGER NOT NULL DEFAULT 0,  -- records before this offset are marked as copies
    continues_at INTEGER,    -- it goes on from this offset of the session's previous file
    folder TEXT,             -- set if `cwd` comes from `folders`
    fallback TEXT,           -- 'session' or 'prompts' for a second record; see the view `stand_in_standing`
    opening INTEGER,         -- the uid of its first entry
    indexed_until INTEGER NOT NULL DEFAULT 0,  -- entries up to this id have been through the index
    first_id INTEGER AS (id << 28),
    last_id INTEGER AS (((id + 1) << 28) - 1), family INTEGER NOT NULL DEFAULT 0, continued_from TEXT, parent_call_id TEXT, imported_until INTEGER NOT NULL DEFAULT 0, remote TEXT, timed_until INTEGER NOT NULL DEFAULT 0, active_ms INTEGER NOT NULL DEFAULT 0,
    UNIQUE (file_id, named_session)
);

CREATE TABLE "cwd_hints" (
    name TEXT NOT NULL,
    file_id INTEGER NOT NULL,
    cwd TEXT NOT NULL,
    PRIMARY KEY (name, file_id)
) WITHOUT ROWID;

CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    transcript_id INTEGER NOT NULL,
    position INTEGER NOT NULL,  -- the offset of its record in the file
    event_type TEXT NOT NULL,
    subtype TEXT,
    timestamp TEXT,
    call INTEGER,               -- the row of `calls` that it starts or answers
    text_hash INTEGER NOT NULL,
    text_length INTEGER NOT NULL,  -- so that search ranks hits without reading their text
    uid INTEGER NOT NULL,       -- a hash of its record's id; copies share this and `text_hash`
    names_other INTEGER NOT NULL,  -- its record names another session
    removed INTEGER NOT NULL DEFAULT 0,  -- a copy: left out of the public tables
    duplicate INTEGER NOT NULL DEFAULT 0    -- a copy whose text is found elsewhere: left out of search too
, family INTEGER NOT NULL DEFAULT 0);

CREATE TABLE "entry_texts" (
    id INTEGER PRIMARY KEY,
    spaced TEXT,  -- for Chinese, Japanese and Korean: the text with a zero-width space around each such character
    text TEXT NOT NULL
, name_parts TEXT, long_digest INTEGER);

CREATE TABLE calls (
    id INTEGER PRIMARY KEY,  -- its tool_use entry
    call_id TEXT,
    tool_name TEXT NOT NULL,
    kind TEXT NOT NULL,
    file_path TEXT,
    parent_call_id TEXT,
    result_id INTEGER,
    outcome TEXT NOT NULL,
    is_error INTEGER NOT NULL,
    duration_ms INTEGER,
    command TEXT
);

CREATE TABLE call_edits (
    call INTEGER NOT NULL,
    file_path TEXT NOT NULL,
    PRIMARY KEY (call, file_path)
) WITHOUT ROWID;

CREATE TABLE relative_paths (
    call INTEGER PRIMARY KEY,
    path TEXT NOT NULL
);

CREATE TABLE call_commits (
    call INTEGER NOT NULL,
    sha TEXT NOT NULL,
    subject TEXT NOT NULL, directory TEXT,
    PRIMARY KEY (call, sha)
) WITHOUT ROWID;

CREATE TABLE pull_request_links (
    transcript_id INTEGER NOT NULL,
    url TEXT NOT NULL,
    position INTEGER NOT NULL,
    timestamp TEXT,
    entry_id INTEGER,  -- the entry at or just before it
    PRIMARY KEY (transcript_id, url)
) WITHOUT ROWID;

CREATE TABLE "external_outputs" (
    entry_id INTEGER PRIMARY KEY,
    file_name TEXT NOT NULL
);

CREATE TABLE rewinds (
    transcript_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    target INTEGER NOT NULL,
    on_live_path INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (transcript_id, position)
) WITHOUT ROWID;

CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    tool TEXT NOT NULL,
    kind TEXT NOT NULL,
    ts TEXT,
    is_file_name INTEGER NOT NULL,
    detail TEXT
);

CREATE TABLE signals (
    transcript_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    number INTEGER,
    timestamp TEXT,
    text TEXT,
    UNIQUE (transcript_id, kind)
);

CREATE TABLE checks (
    transcript_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    position INTEGER NOT NULL,  -- an edit's call, or another check's result
    started INTEGER NOT NULL,   -- its call
    passed INTEGER NOT NULL,
    PRIMARY KEY (transcript_id, kind, position, started)
) WITHOUT ROWID;

CREATE TABLE damage (
    file_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (file_id, position)
) WITHOUT ROWID;

CREATE TABLE unknown_records (
    file_id INTEGER NOT NULL,
    type TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (file_id, type)
) WITHOUT ROWID;

CREATE TABLE sessions (
    session_id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    title TEXT,
    project TEXT,
    git_branch TEXT,
    started_at TEXT,
    last_activity_at TEXT,
    prompt_count INTEGER NOT NULL,
    last_prompt TEXT,
    kind TEXT NOT NULL,
    parent_session_id TEXT,
    forked_from TEXT,
    cwd TEXT,
    worktree TEXT,
    host TEXT NOT NULL,
    source_missing INTEGER NOT NULL
, continued_from TEXT, repository TEXT, active_seconds INTEGER NOT NULL DEFAULT 0);

CREATE VIRTUAL TABLE events_fts USING fts5 (text, content="searchable_texts", content_rowid="id");

CREATE TABLE running_agents (
    session_id TEXT NOT NULL,
    agent TEXT NOT NULL,
    state TEXT NOT NULL,   -- 'busy', 'needs_input', 'idle' or 'unknown'
    since TEXT,
    waiting_for TEXT,      -- with 'needs_input': 'permission' or 'answer', if known
    source TEXT NOT NULL,  -- what told the state: 'registry', 'hooks' or 'transcript'
    pid INTEGER,           -- NULL if it is one of several processes that cannot be told apart
    pane TEXT,
    cwd TEXT,
    transcript_id INTEGER,  -- NULL until its first prompt
    cues TEXT NOT NULL,     -- a JSON array of the kinds of its `action_cues`
    checked_at TEXT NOT NULL
, is_inferred INTEGER NOT NULL DEFAULT 0, asked_tool TEXT, asked_detail TEXT);

CREATE TABLE session_owners (
    session_id TEXT PRIMARY KEY,
    pid INTEGER NOT NULL,
    gone_at REAL  -- when the process was first missed, in epoch seconds
) WITHOUT ROWID;

CREATE TABLE models (
    model TEXT PRIMARY KEY,
    priced_as TEXT,     -- the list's own name for it; NULL if the list does not know it
    price_list TEXT     -- the version of genai-prices that was asked; NULL until then
, price_files INTEGER) WITHOUT ROWID;

CREATE TABLE prices (
    model TEXT NOT NULL,
    starts_at TEXT NOT NULL,
    ends_at TEXT NOT NULL,
    daily_from TEXT NOT NULL,
    daily_until TEXT NOT NULL,
    min_context INTEGER NOT NULL,
    max_context INTEGER NOT NULL,
    input REAL NOT NULL,
    cache_read REAL NOT NULL,
    cache_write REAL NOT NULL,
    cache_write_1h REAL NOT NULL,
    output REAL NOT NULL, web_search REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (model, starts_at, daily_from, min_context)
) WITHOUT ROWID;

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
    context INTEGER AS (input_tokens + cache_read_tokens + cache_write_tokens), service TEXT NOT NULL DEFAULT '', web_searches INTEGER NOT NULL DEFAULT 0,
    UNIQUE (transcript_id, key)
);

CREATE TABLE removed_sources (
    root_id INTEGER NOT NULL REFERENCES roots,
    part TEXT NOT NULL,
    PRIMARY KEY (root_id, part)
) WITHOUT ROWID;

CREATE TABLE active_spans (
    transcript_id INTEGER NOT NULL,
    end_ms INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    PRIMARY KEY (transcript_id, end_ms)
) WITHOUT ROWID;

CREATE VIRTUAL TABLE messages_fts USING fts5 (
    text, name_parts, content="searchable_messages", content_rowid="id", tokenize="porter unicode61", columnsize=0
);

CREATE VIRTUAL TABLE messages_fts_terms USING fts5vocab (messages_fts, instance);

CREATE VIRTUAL TABLE events_fts_terms USING fts5vocab (events_fts, instance);

CREATE TABLE names (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

CREATE VIRTUAL TABLE names_fts USING fts5 (
    name, content="names", content_rowid="id", tokenize="trigram", detail=none, columnsize=0
);

CREATE TABLE turns (
    id INTEGER PRIMARY KEY,             -- that of its prompt, or its transcript's `first_id`
    length INTEGER NOT NULL DEFAULT 0,  -- the characters that were said in it
    digest INTEGER                      -- its row of `vectors`; NULL until it is embedded, and 0 if it has nothing to embed
);

CREATE TABLE vectors (
    digest INTEGER PRIMARY KEY,  -- a hash of the text that was embedded
    vector BLOB NOT NULL         -- a signed byte for each dimension
);

CREATE TABLE embedding_model (
    name TEXT NOT NULL,    -- as it was asked for
    folder TEXT NOT NULL,  -- where its files are
    checksum TEXT NOT NULL -- of its weights
);

CREATE TABLE service_factors (
    model TEXT NOT NULL,
    service TEXT NOT NULL,
    factor REAL NOT NULL,
    PRIMARY KEY (model, service)
) WITHOUT ROWID;

CREATE TABLE usage_quarters (
    transcript_id INTEGER NOT NULL,
    quarter TEXT NOT NULL,
    model TEXT NOT NULL,
    git_branch TEXT NOT NULL,
    service TEXT NOT NULL,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    min_context INTEGER NOT NULL,
    max_context INTEGER NOT NULL,
    responses INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    cache_write_1h_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    web_searches INTEGER NOT NULL,
    PRIMARY KEY (transcript_id, quarter, model, git_branch, service)
) WITHOUT ROWID;

CREATE TABLE limit_readings (
    transcript_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    entry_id INTEGER,  -- the entry at or just before it
    timestamp TEXT,
    name TEXT,
    window_minutes INTEGER,
    used_percent REAL NOT NULL,
    resets_at TEXT,
    plan TEXT
);

CREATE TABLE long_texts (
    digest INTEGER NOT NULL UNIQUE,
    text TEXT NOT NULL
);

CREATE UNIQUE INDEX files_current ON files (root_id, name) WHERE replaced_at IS NULL;

CREATE INDEX files_by_session ON files (session_id);

CREATE INDEX files_by_name ON files (name);

CREATE INDEX transcripts_by_session ON transcripts (session_id, file_key);

CREATE INDEX transcripts_by_opening ON transcripts (opening);

CREATE INDEX transcripts_by_origin ON transcripts (forked_from) WHERE forked_from IS NOT NULL;

CREATE INDEX transcripts_by_folder ON transcripts (folder) WHERE folder IS NOT NULL;

CREATE INDEX transcripts_made_up ON transcripts (id) WHERE fallback = 'prompts';

CREATE INDEX entries_typed ON entries (text_hash, timestamp) WHERE event_type = 'user_message' OR event_type = 'command';

CREATE INDEX entries_landmarks ON entries (id)
WHERE (event_type IN ('user_message', 'command') OR subtype IN ('brief', 'compaction')) AND NOT duplicate;

CREATE INDEX spills_by_file ON "external_outputs" (file_name);

CREATE INDEX sessions_by_activity ON sessions (last_activity_at);

CREATE INDEX sessions_by_parent ON sessions (parent_session_id);

CREATE INDEX sessions_by_project ON sessions (project, last_activity_at);

CREATE TRIGGER transcript_removed AFTER DELETE ON transcripts
BEGIN
    DELETE FROM usage_quarters WHERE transcript_id = old.id;
END;

CREATE INDEX files_by_reader ON files (agent, reader_version);

CREATE INDEX files_scanned ON files (
    root_id, path, disk_size, mtime_ns, ctime_ns, missing, size, agent, name, replaced_at, format, role
);

CREATE TRIGGER transcript_added AFTER INSERT ON transcripts
BEGIN
    UPDATE store SET last_transcript_id = max(last_transcript_id, new.id);
END;

CREATE INDEX transcripts_by_family ON transcripts (family);

CREATE INDEX entries_by_text ON entries (family, text_hash, duplicate);

CREATE INDEX entries_prompts ON entries (id, position) WHERE event_type = 'user_message' AND NOT duplicate;

CREATE INDEX responses_by_key ON responses (key, duplicate);

CREATE INDEX responses_by_entry ON responses (entry_id);

CREATE INDEX transcripts_by_continued ON transcripts (continued_from) WHERE continued_from IS NOT NULL;

CREATE INDEX transcripts_by_parent_call ON transcripts (parent_call_id) WHERE parent_call_id IS NOT NULL;

CREATE INDEX calls_to_subagents ON calls (call_id) WHERE kind = 'subagent';

CREATE INDEX transcripts_imported ON transcripts (cwd) WHERE imported_until > 0;

CREATE INDEX repositories_by_name
ON repositories (repository_name COLLATE NOCASE, repository, coalesce(nullif(remote, ''), stated_remote));

CREATE INDEX call_edits_by_name ON call_edits (
    substr(file_path, length(rtrim(file_path, replace(replace(file_path, '/', ''), '\', ''))) + 1)
);

CREATE INDEX calls_by_name ON calls (
    substr(file_path, length(rtrim(file_path, replace(replace(file_path, '/', ''), '\', ''))) + 1)
) WHERE kind = 'read' OR kind = 'edit' AND outcome = 'unknown';

CREATE INDEX call_commits_by_hash ON call_commits (sha);

CREATE INDEX call_commits_by_subject ON call_commits (subject);

CREATE INDEX active_spans_by_time ON active_spans (end_ms, start_ms);

CREATE INDEX sessions_by_host ON sessions (host);

CREATE TRIGGER timed_entry_changed AFTER UPDATE OF duplicate ON entries
BEGIN
    UPDATE transcripts SET timed_until = 0 WHERE id = new.transcript_id AND timed_until >= new.id;
END;

CREATE TRIGGER message_duplicate_changed AFTER UPDATE OF duplicate ON entries
WHEN new.id & 3 = 0 AND new.duplicate != old.duplicate
    AND new.id <= (SELECT indexed_until FROM transcripts WHERE id = new.transcript_id)
BEGIN
    INSERT INTO messages_fts (messages_fts, rowid, text, name_parts)
    SELECT iif(new.duplicate, 'delete', NULL), id, coalesce(spaced, text), name_parts FROM "entry_texts" WHERE id = new.id;
    UPDATE turns SET digest = NULL WHERE id = (
        SELECT max(id) FROM turns
        WHERE id BETWEEN (SELECT first_id FROM transcripts WHERE id = new.transcript_id) AND new.id
    );
END;

CREATE TRIGGER message_changed AFTER UPDATE ON "entry_texts"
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

CREATE TRIGGER name_added AFTER INSERT ON names
BEGIN
    INSERT INTO names_fts (rowid, name) VALUES (new.id, new.name);
END;

CREATE TRIGGER name_removed AFTER DELETE ON names
BEGIN
    INSERT INTO names_fts (names_fts, rowid, name) VALUES ('delete', old.id, old.name);
END;

CREATE INDEX turns_to_embed ON turns (id) WHERE digest IS NULL AND length;

CREATE TRIGGER quarter_added AFTER INSERT ON usage_quarters WHEN new.model != ''
BEGIN
    INSERT INTO models (model) VALUES (new.model) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER response_changed AFTER UPDATE ON responses
WHEN (new.duplicate, new.context, new.cache_write_1h_tokens, new.output_tokens, new.web_searches, new.service)
    != (old.duplicate, old.context, old.cache_write_1h_tokens, old.output_tokens, old.web_searches, old.service)
BEGIN
    INSERT INTO usage_quarters VALUES (
        new.transcript_id, new.quarter, coalesce(new.model, ''), coalesce(new.git_branch, ''), new.service,
        new.id, new.id, new.context, new.context, 0, 0, 0, 0, 0, 0, 0
    ) ON CONFLICT DO UPDATE SET
        first_id = min(first_id, new.id), last_id = max(last_id, new.id),
        min_context = min(min_context, new.context), max_context = max(max_context, new.context);
    UPDATE usage_quarters SET
        responses = responses - 1,
        input_tokens = input_tokens - old.input_tokens,
        cache_read_tokens = cache_read_tokens - old.cache_read_tokens,
        cache_write_tokens = cache_write_tokens - old.cache_write_tokens,
        cache_write_1h_tokens = cache_write_1h_tokens - min(old.cache_write_1h_tokens, old.cache_write_tokens),
        output_tokens = output_tokens - old.output_tokens,
        web_searches = web_searches - old.web_searches
    WHERE NOT old.duplicate AND (transcript_id, quarter, model, git_branch, service)
        = (old.transcript_id, old.quarter, coalesce(old.model, ''), coalesce(old.git_branch, ''), old.service);
    UPDATE usage_quarters SET
        responses = responses + 1,
        input_tokens = input_tokens + new.input_tokens,
        cache_read_tokens = cache_read_tokens + new.cache_read_tokens,
        cache_write_tokens = cache_write_tokens + new.cache_write_tokens,
        cache_write_1h_tokens = cache_write_1h_tokens + min(new.cache_write_1h_tokens, new.cache_write_tokens),
        output_tokens = output_tokens + new.output_tokens,
        web_searches = web_searches + new.web_searches
    WHERE NOT new.duplicate AND (transcript_id, quarter, model, git_branch, service)
        = (new.transcript_id, new.quarter, coalesce(new.model, ''), coalesce(new.git_branch, ''), new.service);
END;

CREATE INDEX limit_readings_by_transcript ON limit_readings (transcript_id);

CREATE INDEX responses_uncached ON responses (timestamp)
WHERE input_tokens + cache_write_tokens > max(cache_read_tokens, 10000);

CREATE INDEX calls_failed ON calls (id) WHERE outcome = 'failed' AND command IS NOT NULL;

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

CREATE TRIGGER duplicate_changed AFTER UPDATE OF duplicate ON entries
WHEN new.duplicate != old.duplicate AND new.id <= (SELECT indexed_until FROM transcripts WHERE id = new.transcript_id)
BEGIN
    INSERT INTO events_fts (events_fts, rowid, text)
    SELECT iif(new.duplicate, 'delete', NULL), id, coalesce(spaced, long_texts.text, entry_texts.text)
    FROM entry_texts LEFT JOIN long_texts ON digest = long_digest WHERE id = new.id;
END;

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

CREATE INDEX entries_huge ON entries (id, timestamp, text_length)
WHERE text_length >= 20000 AND event_type = 'tool_result' AND NOT duplicate;

CREATE INDEX entries_compactions ON entries (id) WHERE subtype = 'compaction' AND NOT duplicate;

INSERT INTO events_fts (events_fts, rank) VALUES ('automerge', 32);

INSERT INTO events_fts (events_fts, rank) VALUES ('crisismerge', 96);

INSERT INTO events_fts (events_fts, rank) VALUES ('hashsize', 16777216);

INSERT INTO messages_fts (messages_fts, rank) VALUES ('hashsize', 16777216);

INSERT INTO store (id) VALUES (lower(hex(randomblob(8))));
