"""The third stage: what each column is."""
