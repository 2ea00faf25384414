"""Decides what to estimate and how, and says why."""
