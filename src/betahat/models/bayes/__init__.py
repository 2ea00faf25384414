"""Bayesian linear regression, with an exact posterior."""
