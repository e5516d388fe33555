"""The choice of bandwidth, and the noise that it must allow for."""
