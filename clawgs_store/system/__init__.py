"""Calls to the operating system and its programs: files, locks, folders and tmux."""
