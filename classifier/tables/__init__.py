"""Files in, typed columns out, and the reverse. No Django.

A file passes through `formats`, `framing`, `roles` and `parsing`; `reader` runs the first two. Only
`options`, `wording` and `headings` are light: the rest load pyarrow, so are imported when a file arrives.
"""
