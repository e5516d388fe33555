"""Open what users have stored: results as JSON, and pickled models."""
