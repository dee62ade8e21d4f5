"""A candidate for a better policy, where a log's states recur."""
