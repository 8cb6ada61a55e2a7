"""`drain`, `undrain` and `failback`: look, write a Drain, and see it take effect."""
