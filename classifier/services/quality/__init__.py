"""Tuning, evaluation and doubts, as they are stored and reported."""
