"""What the commands have in common: options, the user's rows, model specs and messages."""
