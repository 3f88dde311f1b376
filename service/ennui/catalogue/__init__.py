"""Items: which are eligible, and reading them from files and feeds."""
