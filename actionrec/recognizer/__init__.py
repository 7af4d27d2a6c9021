"""Using what was learnt: training a recognizer, labelling clips, and timelines of long video."""
