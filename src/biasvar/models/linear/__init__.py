"""Linear models: a basis, a loss and a penalty."""
