"""betahat."""
