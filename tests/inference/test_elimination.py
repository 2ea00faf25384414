from fractions import Fraction

import numpy as np

from betahat.inference.elimination import eliminate


def exactly(rows):
    """The independent rows, and whether each other one agrees with them, in rational arithmetic."""
    basis, kept, consistent = [], [], []
    for i, row in enumerate(rows):
        rest = [Fraction(int(x)) for x in row]
        for pivot, earlier in basis:
            rest = [x - rest[pivot] / earlier[pivot] * y for x, y in zip(rest, earlier, strict=True)]
        if any(rest[:-1]):
            basis.append((next(j for j, x in enumerate(rest) if x), rest))
            kept.append(i)
        else:
            consistent.append(not rest[-1])
    return kept, consistent


def test_elimination_agrees_with_exact_arithmetic_in_any_units():
    chance = np.random.default_rng(0)

    def sparse(*shape):
        return chance.integers(-9, 10, shape) * (chance.random(shape) < 0.6)

    for _ in range(400):
        count, rank, width = chance.integers(1, 10, 3)
        rows = sparse(count, rank) @ sparse(rank, width + 1)
        rows[:, -1] += chance.random(count) < 0.1
        by_row, by_column = (10 ** chance.uniform(-20, 20, size) for size in (count, width + 1))
        found = eliminate(rows * by_row[:, None] * by_column, 10 ** chance.uniform(-3, 3, width) / by_column[:-1])
        assert (found.kept, [one.consistent for one in found.dependent]) == exactly(rows), rows


def test_a_large_dense_system_keeps_its_rank():
    chance = np.random.default_rng(1)
    found = eliminate(chance.normal(size=(120, 100)) @ chance.normal(size=(100, 151)), np.ones(150))
    assert found.kept == list(range(100))
    assert all(one.consistent for one in found.dependent)
