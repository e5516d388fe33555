"""The one place that decides what a column holds, and turns it into numbers."""
