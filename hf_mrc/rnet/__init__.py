"""R-Net (Wang et al. 2017)."""
