"""How experience is used: one file for each family of learners."""
