"""The second stage: the table within a grid, without titles, totals and notes."""
