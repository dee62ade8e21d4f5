"""The one training loop, the contracts of its environment and agent, and its random numbers."""
