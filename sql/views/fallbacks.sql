-- A fallback transcript is a second record of a session: a log of prompts, or a file in an older format. These views
-- say which of its entries the session's own transcripts already cover. `ingest/duplicates.py` sets the flag.

-- The same words at about the same time. A prompt that is typed while the agent works reaches its transcript later.
CREATE VIEW prompt_twins AS
SELECT e.id AS fallback_id, e.transcript_id AS fallback_transcript_id, o.id AS original_id, o.transcript_id
FROM entries AS e
JOIN entries AS o ON o.text_hash = e.text_hash
    AND o.timestamp BETWEEN strftime('%Y-%m-%dT%H:%M:%fZ', e.timestamp, '-1 minute')
        AND strftime('%Y-%m-%dT%H:%M:%fZ', e.timestamp, '+1 hour')
    AND e.timestamp BETWEEN strftime('%Y-%m-%dT%H:%M:%fZ', o.timestamp, '-1 hour')
        AND strftime('%Y-%m-%dT%H:%M:%fZ', o.timestamp, '+1 minute')
WHERE (e.event_type = 'user_message' OR e.event_type = 'command')
    AND (o.event_type = 'user_message' OR o.event_type = 'command');

CREATE VIEW fallback_entries AS
SELECT
    e.id,
    t.session_id,
    CASE
        -- It holds no conversation, such as a run with only `/exit`.
        WHEN NOT EXISTS (SELECT 1 FROM transcripts WHERE session_id = t.session_id AND kind IS NOT NULL) THEN 1
        -- A subagent's record in its parent's file, in a stretch that a fork copied.
        WHEN t.parent_session_id IS NOT NULL AND t.named_session != '' AND EXISTS (
            SELECT 1 FROM transcripts AS parent
            WHERE parent.file_id = t.file_id AND parent.named_session = ''
                AND EXISTS (SELECT 1 FROM transcripts WHERE family = parent.family AND id != parent.id) AND (
                    SELECT duplicate FROM entries
                    WHERE id BETWEEN parent.first_id AND parent.last_id AND position < e.position
                    ORDER BY id DESC LIMIT 1
                )
        ) THEN 1
        -- A transcript covers the prompts from its first record to its last, and all later ones while it is on disk.
        WHEN EXISTS (
            SELECT 1 FROM transcripts AS own CROSS JOIN files ON files.id = own.file_id
            WHERE own.session_id = t.session_id AND own.kind IS NOT NULL AND own.fallback IS NULL AND (
                f.role = 'transcript' OR e.event_type = 'command' OR coalesce(
                    strftime('%Y-%m-%dT%H:%M:%fZ', e.timestamp, '+0.5 seconds') >= (
                        SELECT timestamp FROM entries WHERE id BETWEEN own.first_id AND own.last_id ORDER BY id LIMIT 1
                    ) AND (e.timestamp <= own.last_activity_at OR NOT files.missing AND files.replaced_at IS NULL),
                    1
                )
            )
        ) THEN 1
        -- A transcript has the prompt: one of its session or, where the log names none, any of that directory.
        WHEN (
            t.fallback = 'prompts'
            OR EXISTS (SELECT 1 FROM transcripts WHERE session_id = t.session_id AND fallback IS NULL)
        ) AND EXISTS (
            SELECT 1 FROM prompt_twins CROSS JOIN transcripts AS own ON own.id = prompt_twins.transcript_id
            WHERE fallback_id = e.id AND own.fallback IS NULL
                AND iif(t.fallback = 'prompts', own.cwd = t.cwd, own.session_id = t.session_id)
        ) THEN 1
        -- A log that many sessions share is read whole, so `import --since` leaves its old ones out here.
        WHEN f.session_id = '' AND (SELECT max(last_activity_at) FROM transcripts WHERE session_id = t.session_id) < (
            SELECT min(since) FROM sources WHERE root_id = f.root_id AND part IN ('', f.path)
        ) THEN 1
        ELSE 0
    END AS is_covered
FROM transcripts AS t
CROSS JOIN files AS f ON f.id = t.file_id
CROSS JOIN entries AS e ON e.id BETWEEN t.first_id AND t.last_id
WHERE t.fallback IS NOT NULL;
