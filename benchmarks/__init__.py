"""Measurements for the docs. `make bench` runs them; docs/speed.md gives the methods."""
