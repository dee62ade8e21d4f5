"""Running learners on problems, and scoring what they learn."""
