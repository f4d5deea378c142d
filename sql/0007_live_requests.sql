ALTER TABLE running_agents ADD COLUMN is_inferred INTEGER NOT NULL DEFAULT 0;  -- paired by folder and times alone
-- With 'needs_input': the call that it is asking about, if only one can be meant.
ALTER TABLE running_agents ADD COLUMN asked_tool TEXT;
ALTER TABLE running_agents ADD COLUMN asked_detail TEXT;
