-- Which copy of shared history counts. The order is fixed, so the order of import never matters: a record that is not
-- marked as a copy, then one in the session that it names, then the smallest session id, then the first file.

CREATE VIEW entry_standing AS
SELECT
    e.id,
    e.position < t.copied_until AS marked,
    -- Outside a condition, SQLite would work out every operand.
    CASE WHEN EXISTS (
        SELECT 1 FROM entries AS o
        WHERE o.transcript_id = e.transcript_id AND o.text_hash = e.text_hash AND o.uid = e.uid AND o.id < e.id
    ) OR EXISTS (
        SELECT 1 FROM kin
        CROSS JOIN transcripts AS ot ON ot.id = kin.other_id
        CROSS JOIN entries AS o ON o.transcript_id = kin.other_id AND o.text_hash = e.text_hash
            -- A marked copy may have been given new ids and times, so its text alone is compared.
            AND o.uid BETWEEN iif(e.position < t.copied_until, 0, e.uid)
                AND iif(e.position < t.copied_until, 9223372036854775807, e.uid)
        WHERE kin.transcript_id = e.transcript_id
            AND (o.position < ot.copied_until, o.names_other, ot.session_id, ot.file_key)
                < (e.position < t.copied_until, e.names_other, t.session_id, t.file_key)
    ) THEN 1 ELSE 0 END AS outranked
FROM entries AS e
CROSS JOIN transcripts AS t ON t.id = e.id >> 28;

CREATE VIEW response_standing AS
SELECT
    r.id,
    CASE WHEN r.position < t.copied_until
    OR EXISTS (SELECT 1 FROM entries WHERE id = r.entry_id AND inherited)
    OR EXISTS (
        SELECT 1 FROM responses AS o
        CROSS JOIN transcripts AS ot ON ot.id = o.transcript_id
        WHERE o.key = r.key
            AND (ot.fallback IS NOT NULL, o.position < ot.copied_until, o.names_other, ot.session_id, ot.file_key)
                < (t.fallback IS NOT NULL, r.position < t.copied_until, r.names_other, t.session_id, t.file_key)
    ) THEN 1 ELSE 0 END AS inherited
FROM responses AS r
CROSS JOIN transcripts AS t ON t.id = r.transcript_id;

-- The same words at about the same time. A prompt that is typed while the agent works reaches its transcript later.
CREATE VIEW prompt_twins AS
SELECT e.id AS fallback_id, o.id AS original_id
FROM entries AS e
JOIN entries AS o ON o.text_hash = e.text_hash
    AND o.timestamp BETWEEN strftime('%Y-%m-%dT%H:%M:%fZ', e.timestamp, '-1 minute')
        AND strftime('%Y-%m-%dT%H:%M:%fZ', e.timestamp, '+1 hour')
    AND e.timestamp BETWEEN strftime('%Y-%m-%dT%H:%M:%fZ', o.timestamp, '-1 hour')
        AND strftime('%Y-%m-%dT%H:%M:%fZ', o.timestamp, '+1 minute')
WHERE (e.event_type = 'user_message' OR e.event_type = 'command')
    AND (o.event_type = 'user_message' OR o.event_type = 'command');

-- A stand-in is a second record of a session: a log of prompts, or a transcript in an older format. It is never kin.
-- An entry of one is hidden if the session has its own transcript, or no conversation at all; if an earlier stand-in
-- holds it; or, where the session id is made up, if any transcript of that directory has its twin.
CREATE VIEW hidden_fallbacks AS
SELECT
    e.id,
    t.id AS transcript_id,
    e.inherited,
    CASE WHEN NOT coalesce((
        SELECT min(fallback IS NOT NULL) FROM transcripts WHERE session_id = t.session_id AND kind IS NOT NULL
    ), 0) OR EXISTS (
        SELECT 1 FROM transcripts AS ot
        CROSS JOIN entries AS o ON o.transcript_id = ot.id AND o.text_hash = e.text_hash AND o.uid = e.uid
        WHERE ot.session_id = t.session_id AND ot.fallback IS NOT NULL AND (ot.file_key, o.id) < (t.file_key, e.id)
    ) OR (SELECT max(last_activity_at) FROM transcripts WHERE session_id = t.session_id) < (
        -- A log that many sessions share is read whole, so `import --since` leaves its old ones out here.
        SELECT min(since) FROM files AS log CROSS JOIN sources USING (root_id)
        WHERE log.id = t.file_id AND log.session_id = '' AND part IN ('', log.path)
    ) OR t.fallback = 'prompts' AND EXISTS (
        SELECT 1 FROM prompt_twins CROSS JOIN transcripts AS ot ON ot.id = original_id >> 28
        WHERE fallback_id = e.id AND ot.fallback IS NULL AND ot.cwd = t.cwd
    ) THEN 1 ELSE 0 END AS outranked
FROM transcripts AS t
CROSS JOIN entries AS e ON e.id BETWEEN t.first_id AND t.last_id
WHERE t.fallback IS NOT NULL;
