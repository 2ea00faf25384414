"""Whether series with unit roots move together in the long run."""
