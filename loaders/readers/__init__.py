"""Readers that turn files and sheets into blocks of text, one column for each column of a feed."""
