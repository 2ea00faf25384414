"""Whether the coefficients stay the same over time: CUSUM, and the test for a break at an unknown date."""
