"""One resolver for each object type. A resolver compares and returns changes; it never executes them."""
