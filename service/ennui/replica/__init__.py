"""A slot's state as a function of its events: its policies, and the counts that reports are made of. Pure."""
