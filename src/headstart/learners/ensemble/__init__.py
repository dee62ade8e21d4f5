"""Guidance by other learners, whose values shape the base agent's rewards."""
