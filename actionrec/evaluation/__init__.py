"""Measuring accuracy: which clips belong together, how they are split, and the scores."""
