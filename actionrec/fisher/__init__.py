"""From a clip's descriptors to its Fisher vectors, and from those to a label."""
