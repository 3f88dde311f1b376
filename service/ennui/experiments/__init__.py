"""A/B experiments: who gets which variant, and what can be concluded. Pure, like the policies."""
