"""Text to an immutable syntax tree, and what can be done with the tree without data."""
