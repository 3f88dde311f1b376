"""A recommendation service that knows when people are bored."""
