"""The demo: clips that are drawn here, through the real pipeline."""
