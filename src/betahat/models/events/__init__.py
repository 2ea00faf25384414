"""Event studies under staggered adoption, by Sun and Abraham's (2021) interaction-weighted estimator."""
