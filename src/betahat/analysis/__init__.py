"""What is worked out after a fit, on demand."""
