"""Code that all packages share: errors, caching, configuration, the CLI framework and the SQL front end."""
