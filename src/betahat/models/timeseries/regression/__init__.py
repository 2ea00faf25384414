"""Least squares on one series in time."""
