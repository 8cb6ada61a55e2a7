"""The steps of the steering chain, one in each module."""
