"""Faults injected under load, on real processes, and checked against a ledger that the client keeps."""
