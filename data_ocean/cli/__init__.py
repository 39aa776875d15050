"""The CLI framework of the `deploy` and `loaders` commands."""
