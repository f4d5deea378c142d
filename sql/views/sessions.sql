-- A working directory's project. A worktree that names only its repository joins a known one of that name, unless their
-- remotes differ. Windows paths that differ in case are one.
-- Each look-up is one step in `repositories_by_name`, since a repository may have thousands of worktrees.
CREATE VIEW cwd_projects AS
WITH places AS NOT MATERIALIZED (
    SELECT cwd, worktree, repository, repository_name AS name, coalesce(nullif(remote, ''), stated_remote) AS remote
    FROM repositories
), projects AS NOT MATERIALIZED (
    SELECT *, coalesce(CASE
        WHEN repository IS NULL THEN (
            SELECT repository FROM places WHERE name = own.name COLLATE NOCASE AND repository > ''
                AND coalesce(remote = own.remote, 1)
            ORDER BY repository LIMIT 1
        )
        WHEN repository GLOB '[A-Z]:/*' THEN (
            SELECT repository FROM places WHERE name = own.name COLLATE NOCASE AND repository > ''
                AND lower(repository) = lower(own.repository)
            ORDER BY repository LIMIT 1
        )
    END, repository, worktree) AS project
    FROM places AS own
)
SELECT cwd, worktree, project, coalesce(
    remote,
    (
        SELECT remote FROM places WHERE name = own.name COLLATE NOCASE AND repository = own.project AND remote > ''
        ORDER BY remote LIMIT 1
    ),
    -- Failing that, the remote of the worktrees that join it by name.
    iif(project = (SELECT min(repository) FROM places WHERE name = own.name COLLATE NOCASE AND repository > ''), (
        SELECT remote FROM places WHERE name = own.name COLLATE NOCASE AND repository IS NULL AND remote > ''
        ORDER BY remote LIMIT 1
    ), NULL)
) AS remote
FROM projects AS own;

-- A session, from all the transcripts that speak of it. `t` is its main one: the first that holds a conversation, with
-- earlier versions of a file and then fallbacks coming last.
CREATE VIEW derived_sessions AS
SELECT
    t.session_id,
    f.agent,
    coalesce(
        (
            SELECT title FROM transcripts JOIN files ON files.id = file_id
            WHERE transcripts.session_id = t.session_id AND title != '' AND (fallback IS NULL OR fallback = t.fallback)
            -- The latest name that it was given, or else the first prompt.
            ORDER BY title_rank, title_rank < 2 AND replaced_at IS NOT NULL, file_key LIMIT 1
        ),
        (
            -- Which of a fallback's prompts count is not known to its reader.
            SELECT trim(replace(replace(substr(text, 1, 200), char(13), ''), char(10), ' ')) FROM texts
            WHERE t.fallback IS NOT NULL AND id = (
                SELECT e.id FROM transcripts AS own
                CROSS JOIN entries AS e ON e.id BETWEEN own.first_id AND own.last_id
                WHERE own.session_id = t.session_id AND NOT e.duplicate
                ORDER BY e.event_type != 'user_message', e.text_length < 4, own.file_key, e.id LIMIT 1
            )
        )
    ) AS title,
    p.project,
    (
        SELECT git_branch FROM transcripts WHERE session_id = t.session_id AND git_branch != ''
        ORDER BY last_activity_at DESC, file_key DESC LIMIT 1
    ) AS git_branch,
    coalesce(
        (
            SELECT min((
                SELECT timestamp FROM entries
                WHERE id BETWEEN own.first_id AND own.last_id AND NOT duplicate AND position >= own.copied_until
                    AND timestamp IS NOT NULL
                ORDER BY id LIMIT 1
            ))
            FROM transcripts AS own WHERE own.session_id = t.session_id
        ),
        t.last_activity_at,
        strftime('%Y-%m-%dT%H:%M:%fZ', f.mtime_ns / 1000000000, 'unixepoch')
    ) AS started_at,
    coalesce(
        (
            SELECT max(iif(fallback IS NULL OR fallback = t.fallback, last_activity_at, (
                SELECT max(timestamp) FROM entries WHERE id BETWEEN own.first_id AND own.last_id AND NOT duplicate
            )))
            FROM transcripts AS own WHERE own.session_id = t.session_id
        ),
        strftime('%Y-%m-%dT%H:%M:%fZ', f.mtime_ns / 1000000000, 'unixepoch')
    ) AS last_activity_at,
    (
        SELECT count(*) FROM transcripts AS own
        CROSS JOIN entries INDEXED BY entries_prompts ON entries.id BETWEEN own.first_id AND own.last_id
        WHERE own.session_id = t.session_id AND event_type = 'user_message' AND NOT duplicate
            AND position >= own.copied_until
    ) AS prompt_count,
    (
        SELECT substr(texts.text, 1, 300) FROM transcripts AS own
        CROSS JOIN entries AS last ON last.id = (
            SELECT max(id) FROM entries INDEXED BY entries_prompts
            WHERE id BETWEEN own.first_id AND own.last_id AND event_type = 'user_message' AND NOT duplicate
        )
        CROSS JOIN texts ON texts.id = last.id
        WHERE own.session_id = t.session_id AND last.position >= own.copied_until
        ORDER BY last.timestamp DESC, own.file_key DESC LIMIT 1
    ) AS last_prompt,
    t.kind,
    coalesce((
        -- The subagents of one session may be kept side by side, though one was started by another.
        SELECT caller.session_id FROM transcripts AS own
        CROSS JOIN calls ON calls.call_id = own.parent_call_id AND calls.kind = 'subagent'
        CROSS JOIN entries ON entries.id = calls.id AND NOT entries.duplicate
        CROSS JOIN transcripts AS caller ON caller.id = entries.transcript_id
        WHERE own.session_id = t.session_id AND caller.session_id != t.session_id
            AND caller.parent_session_id = t.parent_session_id
        ORDER BY caller.session_id LIMIT 1
    ), t.parent_session_id) AS parent_session_id,
    coalesce((
        -- The fork names its parent's file, and that file's records give another id than its name does.
        SELECT parent.session_id FROM files AS named JOIN transcripts AS parent ON parent.file_id = named.id
        WHERE named.session_id = t.forked_from AND parent.kind = 'main'
        ORDER BY parent.session_id != named.session_id, parent.file_key LIMIT 1
    ), t.forked_from, (
        -- A side file names it.
        SELECT min(forked_from) FROM transcripts WHERE session_id = t.session_id
    ), (
        -- An unmarked copy of the start of another session.
        SELECT owner.session_id FROM entries AS opening
        CROSS JOIN entries AS original ON original.family = opening.family AND original.text_hash = opening.text_hash
            AND original.duplicate = 0 AND original.uid = opening.uid
        CROSS JOIN transcripts AS owner ON owner.id = original.transcript_id
        WHERE opening.id = (SELECT min(id) FROM entries WHERE id BETWEEN t.first_id AND t.last_id)
            AND opening.duplicate AND owner.opening = t.opening AND owner.session_id != t.session_id
            AND original.position >= owner.copied_until
        ORDER BY owner.session_id LIMIT 1
    )) AS forked_from,
    t.cwd,
    p.worktree,
    coalesce(f.first_host, roots.host) AS host,
    NOT EXISTS (
        SELECT 1 FROM transcripts AS own CROSS JOIN files ON files.id = own.file_id
        WHERE own.session_id = t.session_id AND own.kind IS NOT NULL AND files.role = 'transcript'
            AND NOT files.missing AND files.replaced_at IS NULL
    ) AS source_missing,
    t.continued_from,
    coalesce(t.remote, p.remote) AS repository,
    (SELECT sum(active_ms) / 1000 FROM transcripts WHERE session_id = t.session_id) AS active_seconds
FROM transcripts AS t
JOIN files AS f ON f.id = t.file_id
JOIN roots ON roots.id = f.root_id
LEFT JOIN cwd_projects AS p ON p.cwd = t.cwd
WHERE t.id = (
    SELECT own.id FROM transcripts AS own CROSS JOIN files ON files.id = own.file_id
    WHERE own.session_id = t.session_id AND kind IS NOT NULL
    ORDER BY fallback IS NOT NULL, replaced_at IS NOT NULL, file_key LIMIT 1
) AND (t.fallback IS NULL OR f.role = 'transcript' AND t.named_session = '' OR EXISTS (
    SELECT 1 FROM transcripts AS own CROSS JOIN entries ON entries.id BETWEEN own.first_id AND own.last_id
    WHERE own.session_id = t.session_id AND NOT duplicate
));
