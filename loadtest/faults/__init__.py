"""Faults injected under load, on real processes, and audited against what the client was told."""
