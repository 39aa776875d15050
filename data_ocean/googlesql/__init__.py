"""GoogleSQL as text: tokens, types, literals, scripts and DDL."""
