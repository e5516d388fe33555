"""The report: a result becomes a `Page` of sections, and one template turns that into HTML."""
