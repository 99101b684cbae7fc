"""Questions written by a model from plain text, to train a reader where there are no labels."""
