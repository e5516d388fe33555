"""The noise floor, and the reference learners that measure it."""
