"""One description of a result, rendered as text or HTML. Escaping happens here and nowhere else."""
