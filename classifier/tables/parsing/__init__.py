"""The last stage: the columns as checked values."""
