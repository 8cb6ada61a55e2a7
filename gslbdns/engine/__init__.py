"""Decides every answer, with no I/O. Its interface is `engine`, `effects`, `view`, `snapshot`."""
