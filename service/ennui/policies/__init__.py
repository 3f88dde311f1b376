"""The rules that choose items. They are pure: no I/O, no clock and no global randomness."""
