"""The pure middle. From outside, only `engine`, `effects`, `view` and `snapshot` are imported."""
