"""Exact solutions and policy values, for problems that have a table."""
