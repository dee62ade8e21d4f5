"""A study on disk, where it can be resumed and added to."""
