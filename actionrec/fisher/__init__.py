"""From a clip's descriptors to its Fisher vectors, and the χ² distance between those."""
