"""Sizes past which betahat refuses at once rather than run out of time or memory."""

SPEC_BYTES = 1_000_000
NESTING = 100
TERMS = 10_000
COLUMNS = 10_000
