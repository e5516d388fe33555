"""Rows in any form, and the sums and products that solvers take over them."""
