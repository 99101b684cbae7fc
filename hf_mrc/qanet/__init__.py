"""QANet (Yu et al. 2018)."""
