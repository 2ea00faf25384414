"""Tests and estimates from coefficients and their covariance. Nothing here knows of data or of an estimator."""
