"""The built-in sources. `loaders.source_modules` describes the hooks that each may define."""
