"""Saving a result: what its files hold, and how they replace those in a folder."""
