"""`deploy lsp`: a language server over `deploy check`, `deploy format` and lineage."""
