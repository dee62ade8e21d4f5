"""One run of one learner: `learn` steps the environment, and an `Agent` leaves that to its user."""
