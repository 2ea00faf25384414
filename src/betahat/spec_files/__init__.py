"""Carries out a .bh file: its models, and the comparisons, tables, figures and saved rows that follow from them."""
