"""Text: its files, sentences, words, tokens, tags and windows."""
