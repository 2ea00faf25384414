"""Sizes past which betahat refuses at once rather than run out of time or memory."""

SPEC_BYTES = 1_000_000
NESTING = 100
DIFFERENCES = 5  # diff within diff
TERMS = 10_000
COLUMNS = 10_000
RESTRICTIONS = 10_000
CATEGORIES = 200  # of an outcome
UNORDERED_CATEGORIES = 50  # each of which has coefficients of its own
CONDITIONAL_STATES = 10_000_000  # in a conditional logit, a group's rows times its rarer outcomes
PANEL_PERIODS = 1_000  # from the first to the last, in a dynamic panel
PANEL_INSTRUMENTS = 2_500
PANEL_CELLS = 250_000_000  # its units, times the values of instruments that each has in all periods
EQUATIONS = 200  # of a system, with its identities
SYSTEM_COEFFICIENTS = 5_000
EMPTY_PERIODS, PERIODS_TO_A_ROW = 100_000, 100  # a series may span the greater of the two, gaps included
SEASON = 1_000  # periods
FORECAST_STEPS = 10_000
VARYING_FORECAST_STEPS = 2_000  # where each shock has a path of its own
ARIMA_COEFFICIENTS = 60  # of the four polynomials together
ARIMA_MIXED = 30  # with both p and q, beyond which a climb along the ridges takes minutes
ARIMA_DIFFERENCES, ARIMA_SEASONAL_DIFFERENCES = 3, 2
ARIMA_LAG = 800  # the longest that the polynomials reach
ARIMA_CELLS = 100_000_000  # the periods, times that lag or the columns
VAR_SERIES, VAR_LAGS = 50, 200
RESPONSE_STEPS, RESPONSE_DRAWS = 1_000, 100_000
VAR_CELLS = 50_000_000  # 400 MB: the responses of all draws, or a forecast's steps × series × coefficients
