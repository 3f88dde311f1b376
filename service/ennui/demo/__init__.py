"""`ennui demo`: the real service, on a throwaway store, visited by a simulated audience."""
