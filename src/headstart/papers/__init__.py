"""The two reproductions, built on the public API alone."""
