"""The worker processes that answer queries, and the main process's pool of them."""
