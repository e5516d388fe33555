"""Local regression, and its fits as plain data."""
