"""Compares named figures, each to a share of its own size."""

from collections import Counter

import numpy as np


def gap(ours, theirs):
    """The largest difference, over the largest entry."""
    ours, theirs = (np.ravel(np.asarray(own, dtype=float)) for own in (ours, theirs))
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max()) if len(ours) == len(theirs) else np.inf


def gaps(figures, expected):
    """`figures` holds a function for each name."""
    return {name: gap(figures[name](), value) for name, value in expected.items()}


def report(cases, found, tolerance):
    """Prints the `gaps` of all the cases, and says whether any is too wide."""
    counts = Counter(name for own in found for name in own)
    for name, count in counts.items():
        print(f"{name:22}{count:5} cases, at worst {np.max([own[name] for own in found if name in own]):.1e}")
    wide = [{name: f"{size:.1e}" for name, size in own.items() if not size <= tolerance} for own in found]
    for case, own in zip(cases, wide, strict=True):
        if own:
            print(own, case)
    print(f"{sum(map(bool, wide))} of {len(cases)} differ.")
    return any(wide)
