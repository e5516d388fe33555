"""Results as terminal text, figures and an HTML page. Nothing here computes a statistic."""
