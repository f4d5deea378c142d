"""Search. Start at `engine`: `search` for sessions, `search_hits` for one row per hit, `find` within a session.

`finder` runs one search, in these steps:

1. `words` reads what was typed, and `loosening` adds other spellings, with `english` and `dates`.
2. `lookup` gets the ids of matching events out of the indexes, and `scope` filters them and sorts them into sessions.
   A substring or a regular expression is one of `patterns`, which `scope` reads every text for.
3. `scores` rates turns by BM25, and `vectors` adds their meaning if there is a `model`.
4. `ranking` orders the sessions and their hits.

Then `hits` reads the few events that are shown, and `snippets` cuts them. `ingest/index.py` keeps the indexes current.
"""
