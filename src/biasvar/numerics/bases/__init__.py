"""Polynomials and splines."""
