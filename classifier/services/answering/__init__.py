"""Classifying items, and all that is said beside the label."""
