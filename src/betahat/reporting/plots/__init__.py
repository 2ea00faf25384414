"""Pictures of a study. matplotlib is imported only when one is drawn."""
