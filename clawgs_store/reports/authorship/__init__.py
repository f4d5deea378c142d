"""Which stored edit wrote which line. `blame`, `why` and `recover` are built on this."""
