"""The way back: columns as a file."""
