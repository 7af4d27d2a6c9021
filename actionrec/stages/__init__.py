"""One module for each stage, and the runner that they share."""
