"""Local polynomial regression on arrays: exact fits, the choice of bandwidth, and bands."""
