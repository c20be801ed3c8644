"""Importing, classifying and exporting files."""
