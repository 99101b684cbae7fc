"""From question files to the batches of a run."""
