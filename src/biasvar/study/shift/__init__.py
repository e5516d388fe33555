"""What deployed or later rows add to the error, and why."""
