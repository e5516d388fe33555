"""The split under a known truth."""
