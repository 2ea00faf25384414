import numpy as np
import pytest

from betahat.numerics import triangular
from examples import close


@pytest.mark.parametrize("cut", [0, 2, 40, 47, 50])
def test_factors_of_row_blocks_merge(cut):
    matrix = np.random.default_rng(0).normal(size=(50, 6))
    factor = triangular.merge(triangular.triangle(matrix[:cut]), triangular.triangle(matrix[cut:]))
    close(factor.T @ factor, matrix.T @ matrix, 1e-12)
    assert not np.tril(factor, -1).any()


@pytest.mark.parametrize("units", [1, 1e-9, 1e12])
def test_the_later_of_dependent_columns_goes_in_any_units(units):
    a, b, c = np.random.default_rng(2).normal(size=(3, 30))
    start, end = 1.7e9 + a, 1.7e9 + b
    factor = triangular.triangle(np.column_stack([0 * a, start, end, (end - start) * units, c * units, 3 * c]))
    assert triangular.independent(factor, 1e-11 * triangular.norms(factor)).tolist() == [1, 2, 4]
