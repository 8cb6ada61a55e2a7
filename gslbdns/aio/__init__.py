"""Event-loop parts that several packages need, each in one copy."""
