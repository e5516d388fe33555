"""Bases: the terms that a linear model is linear in."""
