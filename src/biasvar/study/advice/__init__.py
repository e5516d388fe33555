"""From the split to a decision: the verdict, remedies, findings and profiles."""
