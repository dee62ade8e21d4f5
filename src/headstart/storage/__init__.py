"""Runs and agents as plain data, to save and to go on from."""
