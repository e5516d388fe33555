"""Least squares, ridge and lasso, and the covariances of their coefficients."""
