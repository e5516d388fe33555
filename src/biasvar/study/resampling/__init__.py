"""Splits, the plan of fits, and the one way from them to a model's measured errors."""
