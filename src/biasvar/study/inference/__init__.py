"""Estimates, their intervals, and the frozen results that hold them."""
