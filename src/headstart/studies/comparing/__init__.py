"""`compare`: one learner, with and without advice."""
