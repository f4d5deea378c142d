"""What keeps running: the watcher, its alerts, and the server around it."""
