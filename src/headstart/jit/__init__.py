"""All use of Numba: compile options, parts, batches of runs, the cache, and calls back to Python."""
