"""Measurements for the docs. `make bench` runs them; docs/benchmarks.md gives the methods."""
