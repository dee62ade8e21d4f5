"""`sweep`: one learner, over the strength of a prior."""
