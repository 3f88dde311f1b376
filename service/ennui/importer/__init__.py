"""Reads items from files, feeds and exports, and loads them into the catalogue."""
