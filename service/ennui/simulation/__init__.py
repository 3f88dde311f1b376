"""Simulated audiences, and runs of the service's own policies against them."""
