"""What pages draw of a dataset: plots, the overview and snippets."""
