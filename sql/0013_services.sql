-- Prices that depend on the service, web searches, the limits that agents record, and indexes for finding waste.

-- What changes the price, such as 'fast', 'us' or 'fast us'. '' is the standard service.
ALTER TABLE responses ADD COLUMN service TEXT NOT NULL DEFAULT '';
ALTER TABLE responses ADD COLUMN web_searches INTEGER NOT NULL DEFAULT 0;
ALTER TABLE prices ADD COLUMN web_search REAL NOT NULL DEFAULT 0;  -- for a thousand
ALTER TABLE models ADD COLUMN price_files INTEGER;  -- a checksum of the files of prices that were applied

-- What multiplies a model's rates for tokens. A service with no row has no known price.
CREATE TABLE service_factors (
    model TEXT NOT NULL,
    service TEXT NOT NULL,
    factor REAL NOT NULL,
    PRIMARY KEY (model, service)
) WITHOUT ROWID;
INSERT INTO service_factors SELECT DISTINCT model, '', 1 FROM prices;

-- Made anew for its key.
DROP TRIGGER response_changed;
CREATE TEMP TABLE old_quarters AS SELECT * FROM usage_quarters;
DROP TABLE usage_quarters;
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
INSERT INTO usage_quarters SELECT
    transcript_id, quarter, model, git_branch, '', first_id, last_id, min_context, max_context, responses, input_tokens,
    cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens, 0
FROM old_quarters;
DROP TABLE old_quarters;

CREATE TRIGGER quarter_added AFTER INSERT ON usage_quarters WHEN new.model != ''
BEGIN
    INSERT INTO models (model) VALUES (new.model) ON CONFLICT DO NOTHING;
END;

-- New responses are summed in bulk. One that changes is taken out of its sum and put in again, maybe under a service
-- that only its last record names. It keeps its time, model and branch.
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

-- Each change that a transcript records in the use of a subscription's limit.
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
CREATE INDEX limit_readings_by_transcript ON limit_readings (transcript_id);

-- The few rows that `reports/waste.py` starts from. Its queries repeat these conditions.
CREATE INDEX responses_uncached ON responses (timestamp)
WHERE input_tokens + cache_write_tokens > max(cache_read_tokens, 10000);
CREATE INDEX entries_huge ON entries (timestamp) WHERE text_length >= 20000 AND event_type = 'tool_result';
CREATE INDEX calls_failed ON calls (id) WHERE outcome = 'failed' AND command IS NOT NULL;
