"""What a state's number stands for in one batch of runs: a listed state, a visited one, or the latest."""
