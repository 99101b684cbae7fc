"""Choosing the words that a reader knows, and their vectors."""
