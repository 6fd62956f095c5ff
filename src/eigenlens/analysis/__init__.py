"""From a fitted model to a decision: k, meaning, checks, advice and downstream tasks."""
