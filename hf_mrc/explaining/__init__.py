"""A page that shows what a reader did with a question."""
