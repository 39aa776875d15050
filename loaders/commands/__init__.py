"""One module for each `loaders` subcommand, imported only when that subcommand runs."""
