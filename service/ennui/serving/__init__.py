"""A request's path: batching, deciding, signing, rendering and fallback."""
