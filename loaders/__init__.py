"""The `loaders` command: ingests files from the sources into the bucket and the batch registry."""
