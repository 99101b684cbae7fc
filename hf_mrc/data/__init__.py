"""Question-answering files in, checked examples out; and the metrics."""
