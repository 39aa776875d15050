"""Google's own analyzer and evaluator of GoogleSQL, for the type checker and the embedded engine."""
