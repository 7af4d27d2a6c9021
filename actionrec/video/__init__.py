"""Decoding (`decode`), the working size and rate (`frames`), and encoding (`write`)."""
