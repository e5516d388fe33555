"""Exact local fits at a given bandwidth."""
