# Datasette's descriptions, facets and canned queries. docs/schema.md is made from this: run docs/make_schema.py.
# Nothing here needs the plugin or our SQL functions.
# events, tool_calls and usage have no default order: no index has their times, and a sort would read every row.
title: clawgs
description: The history and live state of your coding agents. Times are in UTC, and costs are list-price estimates.

databases:
  clawgs:
    tables:
      sessions:
        description: One row per conversation or subagent.
        sort_desc: last_activity_at
        facets: [agent, project, kind]
        columns:
          session_id: The agent's own id. A Claude Code subagent has one made from its file's name.
          agent: The agent's name, such as claude, codex, pi or gemini.
          title: The name that you or the agent gave it, or else its first prompt.
          project: The repository's folder, with its worktrees folded in. Outside a repository, the working directory.
          repository: Its remote, such as github.com/acme/shop, where that is known. Clones share it.
          git_branch: The branch that it was last on.
          started_at: The time of its first own event. A fork starts where its copied history ends.
          last_activity_at: The time of its last event.
          prompt_count: How many prompts a person typed.
          last_prompt: The first 300 characters of the latest prompt.
          kind: main, subagent, or review for an agent's automatic check of another session.
          parent_session_id: For a subagent or a review, the session that started it.
          forked_from: The session whose history it starts with a copy of.
          continued_from: The session whose plan or work it carries on, with no copied history.
          cwd: The working directory that it started in.
          worktree: The top of the checkout that it worked in.
          host: The machine that it was imported on.
          source_missing: 1 if the agent's file has been deleted. The store still has it.
          active_seconds: Time worked, without pauses of over ten minutes. A subagent has its own.

      events:
        description: One row per thing said or done. History that a fork or a resume copied is here once.
        fts_table: events_fts
        fts_pk: id
        size: 50
        columns:
          id: Rises through a transcript. It holds through a rebuild, and can be replaced when its file is rewritten or read anew.
          session_id: &session The session that it belongs to.
          event_type: >-
            user_message (a prompt that a person typed), assistant_message, thinking, tool_use, tool_result,
            command (a slash or shell command that a person typed) or system (injected text and errors).
          timestamp: &when When it happened.
          summary: The first 160 characters of the text, on one line.
          text: All that was said, or a tool's whole input or output. An edit is its path, then lines of a diff.
          tool_name: For a call or a result, the agent's own name for the tool.
          file_path: For a call or a result, the file that it is about.
          tokens_in: On one event of each model response, all its input, cached or not.
          tokens_out: On the same event, the response's output.
          speaker: person, agent, tool or system.
          subtype: >-
            answer or rejection (a result that the person typed), brief (a subagent's task), compaction, error,
            interruption, mail or handoff (a crew's messages).
          call_event_id: For a call or a result, the id of the call's event.
          abandoned: 1 if the conversation was later rewound to before it.
          removed: 1 if the agent has since taken it out of its file. The store keeps it, and it still counts.

      tool_calls:
        description: One row per tool call, with how it ended.
        columns:
          event_id: &call The event of the call.
          session_id: *session
          timestamp: &called When the call was made.
          tool_name: The agent's own name for the tool.
          kind: What the tool does, alike for every agent. shell, edit, read, question, subagent or other.
          command: The shell command, if it ran one.
          file_path: The file that it is about, or the first of several.
          outcome: ok, failed, rejected (by a person or a rule), interrupted or unknown.
          is_error: 1 if it failed or the agent marked its result as an error. Use outcome to leave rejections out.
          duration_ms: From the call to its result, including any wait for permission.
          call_id: The agent's own id for the call.
          parent_call_id: For a call made inside another, as in Codex's exec, the outer one's call_id.
          result_event_id: The event that holds its output.

      file_edits:
        description: One row per file changed by an edit that succeeded. Changes made by shell commands are not here.
        sort_desc: timestamp
        columns:
          event_id: *call
          session_id: *session
          timestamp: *called
          file_path: The file's absolute path.
          relative_path: Its path in the checkout, which is the same in every worktree. Absolute if it is outside.

      commits:
        description: One row per commit that a session made, as git reported it.
        sort_desc: timestamp
        columns:
          event_id: *call
          session_id: *session
          timestamp: *called
          sha: The abbreviated hash.
          subject: The first line of the message.
          directory: Where it was made, if not in the session's own directory, as with `git -C` or `cd`.
          project: The project that it was made in, which need not be the session's. Null if a script made it.

      pull_requests:
        description: One row per pull request that a session opened or was linked to.
        sort_desc: timestamp
        columns:
          event_id: The event at or just before the link.
          session_id: *session
          timestamp: *when
          url: The pull request's address.

      usage:
        description: One row per model response. The token columns mean the same for every agent.
        columns:
          event_id: The response's event, if it has one.
          session_id: *session
          timestamp: *when
          model: &model The model, as the agent named it.
          git_branch: &branch The branch at that time.
          input_tokens: &input Input that was neither read from the cache nor written to it.
          cache_read_tokens: &read Input read from the cache.
          cache_write_tokens: &write Input written to the cache.
          cache_write_1h_tokens: &write_1h The part of cache_write_tokens that is kept for an hour, at a higher rate.
          output_tokens: &output Output, reasoning included.
          cost_usd: &cost The cost at list prices. Null if the model or its service has no known price.
          web_searches: &searches The searches that the model's maker charges for. cost_usd includes them.
          service: &service >-
            What changed the price: fast, priority, flex or batch, and us for inference in the United States. With
            "total only" or "cache writes as input" the agent did not tell the kinds of token apart, with "incomplete"
            it did not record them all, and a "running total" stands for many responses. Null for the standard service.

      usage_totals:
        description: >-
          usage, mostly summed by session, model, branch and quarter of an hour, with dollars by kind of token.
          Its sums are the same, and it is much faster over a long history.
        sort_desc: quarter
        facets: [model]
        columns:
          session_id: *session
          quarter: The start of the quarter of an hour. A session can have several rows in one.
          model: *model
          git_branch: *branch
          responses: How many responses the row sums.
          input_tokens: *input
          cache_read_tokens: *read
          cache_write_tokens: *write
          cache_write_1h_tokens: *write_1h
          output_tokens: *output
          input_usd: The cost of input_tokens.
          cache_read_usd: The cost of cache_read_tokens.
          cache_write_usd: The cost of cache_write_tokens, at both rates.
          output_usd: The cost of output_tokens.
          cost_usd: *cost
          web_searches: *searches
          web_search_usd: The cost of web_searches.
          service: *service

      rate_limits:
        description: One row for each change that an agent recorded in the use of a subscription's limit.
        sort_desc: timestamp
        facets: [agent, window_minutes]
        columns:
          event_id: The event at or just before it.
          session_id: *session
          agent: The agent that recorded it.
          timestamp: *when
          name: The limit's name, if it is not the agent's main one.
          window_minutes: The time that the limit covers, such as 300 or 10080. Null if the agent did not say.
          used_percent: How much was used. At 100 the limit was hit.
          resets_at: When the limit is lifted, if the agent said.
          plan: The subscription, if the agent said.

      models:
        description: One row per model that a response has named.
        columns:
          model: *model
          priced_as: Its name in genai-prices, or its own if only your file prices it. Null if no price is known.
          price_list: The version of genai-prices that it was looked up in.
          price_files: A checksum of the files of prices that were applied to it.

      prices:
        description: >-
          The standard service's prices, in dollars for a million tokens. Exactly one of a model's rows applies to
          a response, chosen by its time and by all its input, cached or not.
        facets: [model]
        columns:
          model: *model
          starts_at: When the price took effect. Empty for a model's first.
          ends_at: When the next one did. 9999 for the latest.
          daily_from: The time of day from which it applies. Empty for midnight.
          daily_until: The time of day at which it stops. 9999 for midnight.
          min_context: The fewest input tokens that it applies to.
          max_context: The most.
          input: The rate for input that is not cached.
          cache_read: The rate for reading the cache.
          cache_write: The rate for writing it.
          cache_write_1h: The rate for writing it for an hour.
          output: The rate for output.
          web_search: The rate for a thousand web searches.

      service_factors:
        description: What multiplies a model's rates for tokens. A service with no row has no known price.
        columns:
          model: *model
          service: As in usage, but empty for the standard service.
          factor: The multiplier.

      live_sessions:
        description: >-
          One row per agent that was running at the last look, with those that need a person first.
          serve and status keep it current.
        columns:
          session_id: The session that it is running.
          agent: The agent's name, such as claude, codex, pi or gemini.
          state: busy, needs_input, idle or unknown.
          since: When it came into that state.
          waiting_for: With needs_input, permission or answer, if that is known.
          project: The session's project, or its working directory until it has one.
          title: The session's title.
          current_tool: The tool that it is asking about, if that is known, or while it works the latest that it called.
          current_tool_detail: &detail That call's command, file name or pattern.
          awaiting_user_text: &asked What it last said or asked, if it is waiting.
          token_count: &context The size of its context at the latest response.
          cues: A JSON array of the kinds of its action_cues.
          pid: Its process. Null if no one process can be named.
          pane: Its tmux pane, if it has one.
          cwd: Its working directory.
          git_branch: The branch that it was last on.
          source: What told its state. registry, hooks, title or transcript.
          checked_at: The time of the last look.
          is_inferred: 1 if only its folder and its times say that this is the session which the agent runs.

      snapshots:
        description: One row per transcript, with where it stands. These are the fields of clawgs.v2.
        columns:
          session_id: *session
          tool: The agent.
          user_task: The first 300 characters of the latest prompt.
          current_tool: The latest tool that it called.
          current_tool_detail: *detail
          token_count: *context
          awaiting_user_input: 1 if the turn is over or a question is open.
          awaiting_user_text: *asked
          phase: working, tool (a call has no result yet), question or done.
          phase_since: When that phase began.
          events_seen: How many records the file holds.
          malformed_lines_skipped: How many of its lines are not JSON.
          bytes_read: Its size.
          transcript_id: &transcript Tells apart the files of a session that has several.

      recent_actions:
        description: The last ten calls and replies of each transcript.
        columns:
          session_id: *session
          tool: The tool, or said for a reply.
          detail: The start of its command, pattern or text, or its file's name.
          kind: The kind of record, such as tool_use, function_call or text.
          ts: Its time, as the agent wrote it.
          ordinal: Its place among the transcript's actions.
          transcript_id: *transcript

      commit_signals:
        description: Whether a transcript's edits look ready to commit. Only Codex's have a row before the first edit.
        columns:
          session_id: *session
          candidate: 1 if it is edited, validated and dirty_checked, and no commit was seen.
          edited: 1 if an edit succeeded.
          validated: 1 if the latest test, build or lint since the last edit passed.
          dirty_checked: 1 if git status or git diff ran since the last edit.
          commit_seen: 1 if a commit succeeded since the last edit.
          transcript_id: *transcript

      action_cues:
        description: What each transcript calls for next.
        facets: [kind]
        columns:
          session_id: *session
          kind: awaiting_user, commit_ready, validation_missing_after_edit or dirty_check_missing.
          status: Always active.
          source: Always transcript.
          confidence: Always deterministic.
          evidence: A JSON array of the facts that it rests on.
          ordinal: Orders a transcript's cues.
          transcript_id: *transcript

      # Internal tables. Datasette also hides each table whose name starts with one of these.
      actions: &internal_table {hidden: true}
      call_commits: *internal_table
      call_edits: *internal_table
      calls: *internal_table
      checks: *internal_table
      chunks: *internal_table
      damage: *internal_table
      entries: *internal_table
      events_fts: *internal_table
      embedding_model: *internal_table
      messages_fts: *internal_table
      names: *internal_table
      names_fts: *internal_table
      turns: *internal_table
      vectors: *internal_table
      files: *internal_table
      cwd_hints: *internal_table
      sources: *internal_table
      forgotten: *internal_table
      originals: *internal_table
      skipped_files: *internal_table
      removed_sources: *internal_table
      repositories: *internal_table
      limit_readings: *internal_table
      pull_request_links: *internal_table
      relative_paths: *internal_table
      responses: *internal_table
      rewinds: *internal_table
      roots: *internal_table
      running_agents: *internal_table
      session_owners: *internal_table
      signals: *internal_table
      external_outputs: *internal_table
      store: *internal_table
      entry_texts: *internal_table
      long_texts: *internal_table
      transcripts: *internal_table
      unknown_records: *internal_table
      usage_quarters: *internal_table
      active_spans: *internal_table

      # Internal views. Datasette lists a view even if it is hidden, unless its page is closed. SQL can still read it.
      all_events: &internal_view {hidden: true, allow: false}
      check_states: *internal_view
      texts: *internal_view
      derived_sessions: *internal_view
      counted_entries: *internal_view
      latest_transcripts: *internal_view
      cwd_projects: *internal_view
      response_rates: *internal_view
      prompt_twins: *internal_view
      quarter_costs: *internal_view
      quarter_responses: *internal_view
      response_costs: *internal_view
      searchable_texts: *internal_view
      searchable_messages: *internal_view
      unused_vectors: *internal_view
      fallback_entries: *internal_view
      uncut_actions: *internal_view
      uncut_snapshots: *internal_view

    # In a group, session_id and event_id come from the row that its one max() picks.
    queries:
      search_text:
        title: Where was this said?
        description: The best hundred events that hold all these words. For Chinese, Japanese or Korean, use clawgs search.
        hide_sql: true
        sql: |-
          select e.timestamp, s.title, e.event_type, coalesce(hit.snippet, e.summary) as snippet, e.session_id,
            e.id as event_id
          from (
            select rowid, rank, snippet(events_fts, 0, '«', '»', '…', 24) as snippet
            from events_fts
            where events_fts match '"' || replace(replace(trim(:words), '"', '""'), ' ', '" "') || '"'
            order by rank limit 100
          ) as hit
          cross join events as e on e.id = hit.rowid
          join sessions as s using (session_id)
          order by hit.rank

      file_sessions:
        title: Which sessions touched this file?
        description: Give its name or the end of its path, such as src/cart.py.
        hide_sql: true
        sql: |-
          with touches as (
            select session_id, event_id, timestamp, file_path, 1 as is_edit from file_edits
            union all
            select session_id, event_id, timestamp, file_path, 0 from tool_calls where kind = 'read' and outcome = 'ok'
          )
          select max(timestamp) as last_touched, s.title, file_path, sum(is_edit) as edits, sum(not is_edit) as reads,
            session_id, event_id
          from touches join sessions as s using (session_id)
          where file_path = :path or substr(file_path, -length(:path) - 1) = '/' || :path
          group by session_id, file_path
          order by last_touched desc

      commit_session:
        title: Which session made this commit?
        description: Give its hash, whole or short, or a part of its subject.
        hide_sql: true
        sql: |-
          select c.timestamp, c.sha, c.subject, c.project, s.title, session_id, c.event_id
          from commits as c join sessions as s using (session_id)
          where instr(lower(:commit), c.sha) = 1 or instr(c.sha, lower(:commit)) = 1
            or instr(lower(c.subject), lower(:commit))
          order by c.timestamp desc

      find_command:
        title: How did I run that?
        description: Shell commands that hold this text and worked, the latest first.
        hide_sql: true
        sql: |-
          select max(timestamp) as last_run, command, count(*) as runs, s.project, session_id, event_id
          from tool_calls join sessions as s using (session_id)
          where outcome = 'ok' and instr(lower(command), lower(:text))
          group by s.project, command
          order by last_run desc limit 200

      prompts_on_day:
        title: What did I ask for on this day?
        description: A local date such as 2026-03-02, or yesterday or monday. Leave it empty for today.
        hide_sql: true
        sql: |-
          select time(e.timestamp, 'localtime') as local_time, s.project, e.summary as prompt,
            session_id, e.id as event_id
          from events as e join sessions as s using (session_id)
          where e.event_type = 'user_message'
            and date(e.timestamp, 'localtime') = coalesce(nullif(:day, ''), date('now', 'localtime'))
          order by e.timestamp

      failing_commands:
        title: Which commands fail most?
        description: Commands that were rejected or interrupted did not fail. The link is to the latest failure.
        hide_sql: true
        sql: |-
          with failures as (
            select command, s.project, count(*) as failures, max(timestamp) as last_failure, session_id, event_id
            from tool_calls join sessions as s using (session_id)
            where outcome = 'failed' and command is not null
            group by s.project, command
            order by failures desc, last_failure desc limit 100
          ), successes as (
            select command, s.project, count(*) as successes
            from tool_calls join sessions as s using (session_id)
            where outcome = 'ok' and command in (select command from failures)
            group by s.project, command
          )
          select f.command, f.project, failures, failures + coalesce(successes, 0) as runs, last_failure,
            session_id, event_id
          from failures as f left join successes as s on s.command = f.command and s.project is f.project
          order by failures desc, last_failure desc

      rejections:
        title: What did I turn down, and why?
        description: Calls that a person or a rule rejected, with what the person said instead.
        hide_sql: true
        sql: |-
          select c.timestamp, c.tool_name, coalesce(c.command, c.file_path) as request,
            (select text from events where id = c.result_event_id and subtype = 'rejection') as reason,
            c.session_id, c.event_id
          from tool_calls as c
          where c.outcome = 'rejected'
          order by c.timestamp desc

      unfinished_edits:
        title: What was edited and never tested or committed?
        description: >-
          Files whose last edit in a session was followed by no passing test, build or lint, or by no commit.
          A session's subagents count with it. What you did outside the session is not seen.
        hide_sql: true
        sql: |-
          with families as (
            select session_id, coalesce(parent_session_id, session_id) as family from sessions
          ), edits as (
            select family, relative_path, max(timestamp) as last_edit, session_id, event_id
            from file_edits join families using (session_id)
            group by family, file_path
          ), last_checks as (
            select transcript_id, kind, max(started) as started from checks
            where passed and kind in ('validation', 'commit')
            group by transcript_id, kind
          ), proofs as (
            select t.session_id, c.kind, (
              select timestamp from entries
              where id between t.first_id and t.last_id and position <= c.started order by id desc limit 1
            ) as timestamp
            from last_checks as c join transcripts as t on t.id = c.transcript_id
            union all
            select session_id, 'commit', timestamp from commits
          ), latest as (
            select family, max(iif(kind = 'validation', timestamp, '')) as tested_at,
              max(iif(kind = 'commit', timestamp, '')) as committed_at
            from proofs join families using (session_id)
            group by family
          )
          select last_edit, s.project, relative_path, coalesce(tested_at > last_edit, 0) as tested,
            coalesce(committed_at > last_edit, 0) as committed, session_id, event_id
          from edits left join latest using (family) join sessions as s using (session_id)
          where not (tested and committed)
          order by last_edit desc limit 200

      most_edited_files:
        title: Which files are edited most?
        description: A repository's worktrees count together. The link is to the latest edit.
        hide_sql: true
        sql: |-
          select s.project, relative_path, count(*) as edits, count(distinct session_id) as sessions,
            max(timestamp) as last_edit, session_id, event_id
          from file_edits join sessions as s using (session_id)
          group by s.project, relative_path
          order by edits desc, last_edit desc limit 100

      slowest_tools:
        title: Which tools are slowest?
        description: >-
          By mean time, which includes waiting for permission. Questions and rejected calls are left out.
          The link is to the slowest call.
        hide_sql: true
        sql: |-
          select tool_name, count(*) as calls, round(avg(duration_ms) / 1000, 1) as mean_seconds,
            round(max(duration_ms) / 1000.0, 1) as longest_seconds,
            round(sum(duration_ms) / 60000.0, 1) as total_minutes, session_id, event_id
          from tool_calls
          where duration_ms is not null and kind != 'question' and outcome in ('ok', 'failed')
          group by tool_name
          order by avg(duration_ms) desc

      branch_costs:
        title: What did each branch cost?
        description: At list prices. Responses with no known price add no cost. The link is to the latest session.
        hide_sql: true
        sql: |-
          select s.project, u.git_branch, round(sum(cost_usd), 2) as cost_usd,
            sum(iif(cost_usd is null, responses, 0)) as unpriced_responses,
            count(distinct coalesce(s.parent_session_id, session_id)) as sessions,
            max(quarter) as last_used, coalesce(s.parent_session_id, session_id) as session_id
          from usage_totals as u join sessions as s using (session_id)
          group by s.project, u.git_branch
          order by sum(u.cost_usd) desc limit 200

      session_costs:
        title: Which sessions cost most?
        description: At list prices, with their subagents. Responses with no known price add no cost.
        hide_sql: true
        sql: |-
          with recursive families (session_id, head) as (
            select session_id, session_id from sessions
            where parent_session_id is null or parent_session_id not in (select session_id from sessions)
            union all
            select s.session_id, head from families join sessions as s on s.parent_session_id = families.session_id
          ), costs as (
            select session_id, sum(cost_usd) as usd, sum(iif(cost_usd is null, responses, 0)) as unpriced
            from usage_totals group by session_id
          )
          select s.title, s.project, round(sum(usd), 2) as cost_usd, sum(unpriced) as unpriced_responses,
            s.prompt_count, s.last_activity_at, s.session_id
          from costs join families using (session_id) join sessions as s on s.session_id = head
          group by head
          order by sum(usd) desc limit 100
