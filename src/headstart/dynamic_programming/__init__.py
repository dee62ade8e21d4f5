"""Optimal policies and exact policy values, for problems that have a table."""
