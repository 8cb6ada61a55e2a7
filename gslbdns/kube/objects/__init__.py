"""Objects as typed values. Here are the kinds that unrelated packages share; any other kind has
its parser in the package that owns it."""
