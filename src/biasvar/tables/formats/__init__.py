"""One file for each format of file."""
