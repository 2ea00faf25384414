"""Time series: unit roots, regressions in time, ARIMA, and vector autoregressions."""
