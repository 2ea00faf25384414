"""Covariance estimators, one family to a file."""
