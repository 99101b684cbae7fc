"""What the three architectures share: the base config and model, ids to words, embeddings and masked layers."""
