"""The settings of `refine`: how each gets a model to search, and tests what was found."""
