"""Users' files as typed frames. Nothing here knows a model."""
