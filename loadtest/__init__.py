"""Tools that put load on a running service, and benchmarks of its policies."""
