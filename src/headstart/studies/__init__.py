"""Arms by seeds: running them, storing them, and the statistics that compare them."""
