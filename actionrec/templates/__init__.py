"""Direction and magnitude models (Benabbas et al., 2011), and the distances between them."""
