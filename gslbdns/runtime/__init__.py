"""One running replica: its wiring, main loop, task supervision and shutdown."""
