"""Answers to the admin routes' questions about slots and items."""
