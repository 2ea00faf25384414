"""Many models from one spec, and the work that any list of models can share."""
