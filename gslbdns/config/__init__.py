"""The config file's schema, validation and reader."""
