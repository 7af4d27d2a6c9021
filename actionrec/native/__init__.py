"""What the compiled kernels are built from: Numba's options and an eight-lane vector."""
