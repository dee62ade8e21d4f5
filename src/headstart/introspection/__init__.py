"""Looks inside users' objects and code: to tell whether they have changed, and to copy them faithfully."""
