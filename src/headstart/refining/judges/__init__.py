"""Models in which a sheet can be tried without a step of the user's own."""
