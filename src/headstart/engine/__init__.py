"""The compiled core: compile options, random numbers and the one training loop."""
