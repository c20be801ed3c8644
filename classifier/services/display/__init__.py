"""What pages draw of a dataset: plots, the overview, snippets and rounded values."""
