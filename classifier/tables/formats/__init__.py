"""The first stage: a file's bytes as a grid of texts."""
