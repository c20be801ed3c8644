"""Files in, typed columns out, and the reverse. No Django.

`reader` finds the table in a file of any format. `roles` (for a new dataset) or `matching` (for an
existing one) says what each column is, and `parsing` turns the columns into arrays. `writers` goes
the other way. Only `options`, `wording` and `headings` are light: the rest load pyarrow, so pages
and commands import them when a file arrives.
"""
