"""Labelled samples, and the k-nearest-neighbour answers they give."""
