"""Sizes past which ARIMA refuses at once rather than run out of time or memory."""

COEFFICIENTS = 60  # of the four polynomials together
DIFFERENCES, SEASONAL_DIFFERENCES = 3, 2
LAG = 800  # the longest that the polynomials reach
CELLS = 100_000_000  # the periods, times that lag or the columns
