"""From a formula and data to a sample, a schema and row blocks."""
