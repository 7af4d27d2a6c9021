"""Which clips there are, what they are called, and which train and which test."""
