"""One description of a result, rendered in each format. Escaping happens here and nowhere else."""
