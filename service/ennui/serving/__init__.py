"""A request's path: batching, deciding, tokens and fallback."""
