"""Which items are eligible for a request."""
