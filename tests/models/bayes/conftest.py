from plotted import close_figures, drawn  # noqa: F401  (fixtures)
