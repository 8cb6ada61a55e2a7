"""`drain`, `undrain` and `failback`: each writes or deletes Drains, and confirms the effect."""
