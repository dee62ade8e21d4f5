"""Gymnasium environments, stepped live or through their own tables."""
