-- Tokens and what they cost. Dollars are NULL where the model has no price.

CREATE VIEW response_costs AS
SELECT
    r.id, r.transcript_id, r.entry_id, r.timestamp, r.quarter, r.model, r.git_branch,
    r.input_tokens, r.cache_read_tokens, r.cache_write_tokens, r.long_writes AS cache_write_1h_tokens, r.output_tokens,
    r.input_tokens * p.input / 1e6 AS input_usd,
    r.cache_read_tokens * p.cache_read / 1e6 AS cache_read_usd,
    ((r.cache_write_tokens - r.long_writes) * p.cache_write + r.long_writes * p.cache_write_1h) / 1e6 AS cache_write_usd,
    r.output_tokens * p.output / 1e6 AS output_usd
FROM (SELECT *, min(cache_write_1h_tokens, cache_write_tokens) AS long_writes FROM responses WHERE NOT duplicate) AS r
LEFT JOIN prices AS p ON p.model = r.model AND r.context BETWEEN p.min_context AND p.max_context
    AND coalesce(r.timestamp, '') >= p.starts_at AND coalesce(r.timestamp, '') < p.ends_at
    AND substr(coalesce(r.timestamp, ''), 12) >= p.daily_from AND substr(coalesce(r.timestamp, ''), 12) < p.daily_until;

CREATE VIEW usage AS
SELECT
    r.entry_id AS event_id, t.session_id, r.timestamp, r.model, r.git_branch,
    r.input_tokens, r.cache_read_tokens, r.cache_write_tokens, r.cache_write_1h_tokens, r.output_tokens,
    r.input_usd + r.cache_read_usd + r.cache_write_usd + r.output_usd AS cost_usd
FROM response_costs AS r
JOIN transcripts AS t ON t.id = r.transcript_id AND r.id BETWEEN t.first_id AND t.last_id;

-- A quarter's sums at the price of its smallest context. That is wrong if `is_mixed`: a larger one is in another tier.
CREATE VIEW quarter_costs AS
SELECT
    q.*,
    coalesce(q.max_context > p.max_context, 0) AS is_mixed,
    q.input_tokens * p.input / 1e6 AS input_usd,
    q.cache_read_tokens * p.cache_read / 1e6 AS cache_read_usd,
    ((q.cache_write_tokens - q.cache_write_1h_tokens) * p.cache_write + q.cache_write_1h_tokens * p.cache_write_1h) / 1e6
        AS cache_write_usd,
    q.output_tokens * p.output / 1e6 AS output_usd
FROM usage_quarters AS q
LEFT JOIN prices AS p ON p.model = q.model AND q.min_context BETWEEN p.min_context AND p.max_context
    AND q.quarter >= p.starts_at AND q.quarter < p.ends_at
    AND substr(q.quarter, 12) >= p.daily_from AND substr(q.quarter, 12) < p.daily_until
WHERE q.responses;

-- The responses that each quarter sums.
CREATE VIEW quarter_responses AS
SELECT
    q.transcript_id, q.quarter, q.model, q.git_branch, 1 AS responses,
    r.input_tokens, r.cache_read_tokens, r.cache_write_tokens, r.cache_write_1h_tokens, r.output_tokens,
    r.input_usd, r.cache_read_usd, r.cache_write_usd, r.output_usd, q.is_mixed, r.timestamp
FROM quarter_costs AS q
CROSS JOIN response_costs AS r ON r.id BETWEEN q.first_id AND q.last_id
    -- The + stops SQLite from building an index over all responses.
    AND (+r.quarter, coalesce(r.model, ''), coalesce(r.git_branch, '')) = (q.quarter, q.model, q.git_branch);

-- Sums to the same as `usage`, from about a fifteenth of the rows.
CREATE VIEW usage_totals AS
SELECT
    t.session_id, nullif(quarter, '') AS quarter, nullif(model, '') AS model, nullif(q.git_branch, '') AS git_branch,
    responses, input_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens,
    input_usd, cache_read_usd, cache_write_usd, output_usd,
    input_usd + cache_read_usd + cache_write_usd + output_usd AS cost_usd
FROM quarter_costs AS q JOIN transcripts AS t ON t.id = q.transcript_id
WHERE NOT is_mixed
UNION ALL
SELECT
    t.session_id, nullif(quarter, ''), nullif(model, ''), nullif(q.git_branch, ''),
    responses, input_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens,
    input_usd, cache_read_usd, cache_write_usd, output_usd,
    input_usd + cache_read_usd + cache_write_usd + output_usd
FROM quarter_responses AS q JOIN transcripts AS t ON t.id = q.transcript_id
WHERE is_mixed;
