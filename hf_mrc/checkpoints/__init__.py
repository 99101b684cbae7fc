"""Registration with Transformers, the bundled checkpoints and model cards."""
