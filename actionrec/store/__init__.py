"""HDF5 artifacts, the index of a stage folder, and writing that cannot leave half a file."""
