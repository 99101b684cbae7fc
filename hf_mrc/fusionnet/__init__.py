"""FusionNet (Huang et al. 2018)."""
