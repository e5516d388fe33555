"""Splits, refits, losses and what is computed from them. Studies return frozen results."""
