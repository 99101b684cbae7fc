"""The pipeline that users call, and its task in Transformers."""
