"""From files to passages, and the search over them."""
