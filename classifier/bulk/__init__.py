"""Classifying tables, from one upload to a folder spread over a cluster. No Django."""
