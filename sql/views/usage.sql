-- Tokens and what they cost. Dollars are NULL where the model, or the service that it gave, has no price.
-- Each computed number is cast, since only then does SQLite compare it with text, as Datasette's filters do.

-- Each response that counts, with its rates for a million tokens or a thousand searches.
CREATE VIEW response_rates AS
SELECT
    responses.*,
    min(cache_write_1h_tokens, cache_write_tokens) AS long_writes,
    p.input * f.factor AS input_rate,
    p.cache_read * f.factor AS cache_read_rate,
    p.cache_write * f.factor AS cache_write_rate,
    p.cache_write_1h * f.factor AS long_write_rate,
    p.output * f.factor AS output_rate,
    p.web_search AS web_search_rate
FROM responses
LEFT JOIN service_factors AS f ON f.model = responses.model AND f.service = responses.service
LEFT JOIN prices AS p ON p.model = f.model
    AND iif(f.service = 'running total', 0, context) BETWEEN p.min_context AND p.max_context
    AND coalesce(timestamp, '') >= p.starts_at AND coalesce(timestamp, '') < p.ends_at
    AND substr(coalesce(timestamp, ''), 12) >= p.daily_from AND substr(coalesce(timestamp, ''), 12) < p.daily_until
    -- A response with no time has a price only if that has never changed.
    AND (timestamp IS NOT NULL OR (p.ends_at, p.daily_until) = ('9999', '9999'))
WHERE NOT duplicate;

CREATE VIEW response_costs AS
SELECT
    id, transcript_id, entry_id, timestamp, quarter, model, service, git_branch,
    input_tokens, cache_read_tokens, cache_write_tokens, CAST(long_writes AS INTEGER) AS cache_write_1h_tokens,
    output_tokens, web_searches,
    CAST(input_tokens * input_rate / 1e6 AS REAL) AS input_usd,
    CAST(cache_read_tokens * cache_read_rate / 1e6 AS REAL) AS cache_read_usd,
    CAST(((cache_write_tokens - long_writes) * cache_write_rate + long_writes * long_write_rate) / 1e6 AS REAL)
        AS cache_write_usd,
    CAST(output_tokens * output_rate / 1e6 AS REAL) AS output_usd,
    CAST(web_searches * web_search_rate / 1e3 AS REAL) AS web_search_usd
FROM response_rates;

CREATE VIEW usage AS
SELECT
    r.entry_id AS event_id, t.session_id, r.timestamp, r.model, r.git_branch,
    r.input_tokens, r.cache_read_tokens, r.cache_write_tokens, r.cache_write_1h_tokens, r.output_tokens,
    CAST(r.input_usd + r.cache_read_usd + r.cache_write_usd + r.output_usd + r.web_search_usd AS REAL) AS cost_usd,
    r.web_searches, nullif(r.service, '') AS service
FROM response_costs AS r
JOIN transcripts AS t ON t.id = r.transcript_id AND r.id BETWEEN t.first_id AND t.last_id;

-- A quarter's sums at the price of its smallest context. That is wrong if `is_mixed`: a larger one is in another tier.
CREATE VIEW quarter_costs AS
SELECT
    q.*,
    coalesce(q.max_context > p.max_context, 0) AS is_mixed,
    CAST(q.input_tokens * p.input * f.factor / 1e6 AS REAL) AS input_usd,
    CAST(q.cache_read_tokens * p.cache_read * f.factor / 1e6 AS REAL) AS cache_read_usd,
    CAST(
        ((q.cache_write_tokens - q.cache_write_1h_tokens) * p.cache_write + q.cache_write_1h_tokens * p.cache_write_1h)
        * f.factor / 1e6 AS REAL
    ) AS cache_write_usd,
    CAST(q.output_tokens * p.output * f.factor / 1e6 AS REAL) AS output_usd,
    CAST(q.web_searches * p.web_search / 1e3 AS REAL) AS web_search_usd
FROM usage_quarters AS q
LEFT JOIN service_factors AS f ON f.model = q.model AND f.service = q.service
LEFT JOIN prices AS p ON p.model = f.model
    AND iif(f.service = 'running total', 0, q.min_context) BETWEEN p.min_context AND p.max_context
    AND q.quarter >= p.starts_at AND q.quarter < p.ends_at
    AND substr(q.quarter, 12) >= p.daily_from AND substr(q.quarter, 12) < p.daily_until
    AND (q.quarter != '' OR (p.ends_at, p.daily_until) = ('9999', '9999'))
WHERE q.responses;

-- The responses that each quarter sums.
CREATE VIEW quarter_responses AS
SELECT
    q.transcript_id, q.quarter, q.model, q.service, q.git_branch, CAST(1 AS INTEGER) AS responses,
    r.input_tokens, r.cache_read_tokens, r.cache_write_tokens, r.cache_write_1h_tokens, r.output_tokens, r.web_searches,
    r.input_usd, r.cache_read_usd, r.cache_write_usd, r.output_usd, r.web_search_usd, q.is_mixed, r.timestamp,
    q.max_context
FROM quarter_costs AS q
CROSS JOIN response_costs AS r ON r.id BETWEEN q.first_id AND q.last_id
    -- The + stops SQLite from building an index over all responses.
    AND (+r.quarter, coalesce(r.model, ''), +r.service, coalesce(r.git_branch, ''))
        = (q.quarter, q.model, q.service, q.git_branch);

-- Sums to the same as `usage`, from about a fifteenth of the rows.
CREATE VIEW usage_totals AS
SELECT
    t.session_id, nullif(quarter, '') AS quarter, nullif(model, '') AS model, nullif(q.git_branch, '') AS git_branch,
    responses, input_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens,
    input_usd, cache_read_usd, cache_write_usd, output_usd,
    CAST(input_usd + cache_read_usd + cache_write_usd + output_usd + web_search_usd AS REAL) AS cost_usd,
    web_searches, web_search_usd, nullif(service, '') AS service
FROM quarter_costs AS q JOIN transcripts AS t ON t.id = q.transcript_id
WHERE NOT is_mixed
UNION ALL
SELECT
    t.session_id, nullif(quarter, ''), nullif(model, ''), nullif(q.git_branch, ''),
    responses, input_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens,
    input_usd, cache_read_usd, cache_write_usd, output_usd,
    CAST(input_usd + cache_read_usd + cache_write_usd + output_usd + web_search_usd AS REAL),
    web_searches, web_search_usd, nullif(service, '')
FROM quarter_responses AS q JOIN transcripts AS t ON t.id = q.transcript_id
WHERE is_mixed;

-- What a fork copied is left out, and so is what an earlier version of a file shares with the current one.
CREATE VIEW rate_limits AS
SELECT
    l.entry_id AS event_id, t.session_id, f.agent, l.timestamp, l.name, l.window_minutes, l.used_percent, l.resets_at,
    l.plan
FROM limit_readings AS l
CROSS JOIN transcripts AS t ON t.id = l.transcript_id
CROSS JOIN files AS f ON f.id = t.file_id
WHERE l.position >= t.copied_until
    AND (l.entry_id IS NULL OR EXISTS (SELECT 1 FROM entries WHERE id = l.entry_id AND NOT duplicate));
