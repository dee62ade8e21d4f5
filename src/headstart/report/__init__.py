"""Plots and pages, drawn from plain tables of results."""
