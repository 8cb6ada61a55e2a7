"""The command line. Each command is a module or a package here, and `main` lists them."""
