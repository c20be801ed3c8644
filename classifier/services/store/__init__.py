"""Datasets and samples in the database: reading them, and changing them one revision at a time."""
