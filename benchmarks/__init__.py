"""Benchmarks. Each module with a `main()` is one; `python -m benchmarks [NAME...]` runs them."""
