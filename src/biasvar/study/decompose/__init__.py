"""The split of a model's error on a table, and its forecast for more rows."""
