"""Logs of past decisions, and better policies from a log alone."""
