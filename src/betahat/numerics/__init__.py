"""Linear algebra and distributions on plain arrays. Nothing here knows of formulas or tables."""
