"""Whether a series has a unit root: four tests, their distributions, and one verdict."""
