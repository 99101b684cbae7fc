"""Words, vocabularies, word vectors and tags."""
