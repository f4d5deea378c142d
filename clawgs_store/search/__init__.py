"""Search. Start at `engine`: `search` for sessions, `search_hits` for one row per hit, `find` within a session.

`words` reads what was typed, `matches` gets the ids of the events, `ranking` orders their sessions from those ids
alone, and `hits` reads and cuts the few texts that are shown.
"""
