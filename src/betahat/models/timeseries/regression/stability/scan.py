"""Chow's statistic at every date, from running sums.

Let Q be an orthonormal basis of the regressors, whose first q columns Z span those that may change, and e the
residuals. With S = Σ z e and M = Σ z q' over the rows before a date, a break there lowers the RSS by

    S'(M_zz − M M')⁻¹S.
"""

from dataclasses import dataclass

import numpy as np

from betahat.errors import HypothesisError, counted
from betahat.numerics.arrays import Floats, Integers
from betahat.numerics.system import COLLINEAR
from betahat.numerics.triangular import dots, independent, norms, thin_qr, triangle

MOST_REGRESSORS = 100  # the work grows as their square
TRIMMING = 0.15  # the share of the rows at each end where no break is sought
_MOST_TRIMMING = 0.35  # to which it grows, so that each side has more rows than coefficients
_MOST_DATES, _FEWEST_DATES = 20_000, 200  # that are tried in one sweep; a longer sample's are evenly spaced
_MOST_CELLS = 2**22  # in the sums M of one sweep
_RIDGE = 1e-13  # for a date at which the model has a dummy already, so that S and the matrix vanish together
_EXACT = 1e-10  # the share of the residual sum of squares that is left when a break accounts for all of it
_DRAWS, _SEED = 499, 0
_MOST_SEGMENTS = 200  # of consecutive rows that share a sign in the bootstrap


@dataclass(frozen=True, eq=False)
class Scan:
    """A date is the number of rows before the break."""

    basis: Floats  # Q', with the rows of the sample along the last axis
    residuals: Floats
    changing: int  # q
    margin: int  # the rows trimmed from each end

    @classmethod
    def of(cls, regressors: Floats, residuals: Floats) -> "Scan":
        """A regressor that adds nothing within one of the trimmed ends, such as a dummy, keeps one coefficient."""
        k, count = regressors.shape
        if (margin := max(int(TRIMMING * count), k + 1)) > _MOST_TRIMMING * count:
            raise HypothesisError(f"The sample is too short to estimate {counted(k, 'coefficient')} on each side.")
        changing, noise = np.arange(k), COLLINEAR * norms(regressors.T)
        for end in (regressors[:, :margin], regressors[:, -margin:]):
            changing = changing[independent(triangle(end[changing].T), noise[changing])] if len(changing) else changing
        if not len(changing):
            raise HypothesisError("No coefficient can be estimated at both ends of the sample.")
        order = np.concatenate([changing, np.setdiff1d(np.arange(k), changing)])
        return cls(thin_qr(regressors[order].T)[0].T, residuals / np.abs(residuals).max(), len(changing), margin)

    def filtered(self, basis: Floats, residuals: Floats) -> "Scan":
        """The same scan, of the regression of filtered residuals on the filtered basis."""
        basis = thin_qr(basis.T)[0].T
        return Scan(basis, residuals - basis @ residuals @ basis, self.changing, self.margin)

    def sweep(self) -> tuple[Integers, Floats]:
        """The dates tried, with Wald's statistic qF at each. Spaced dates are filled in around the best of them."""
        first, last = self.margin, len(self.residuals) - self.margin
        most = min(max(_MOST_CELLS // (self.changing * len(self.basis)), _FEWEST_DATES), _MOST_DATES)
        dates = _spaced(first, last, most)
        statistics = self._statistics(dates)
        if len(dates) <= last - first:
            best = int(statistics.argmax())
            near = _spaced(dates[max(best - 1, 0)], dates[min(best + 1, len(dates) - 1)], most)
            dates, places = np.unique(np.concatenate([dates, near]), return_index=True)
            statistics = np.concatenate([statistics, self._statistics(near)])[places]
        return dates, statistics

    def residuals_with_break(self, date: int) -> Floats:
        added = self.basis[: self.changing] * (np.arange(len(self.residuals)) < date)
        added -= added @ self.basis.T @ self.basis
        change = np.linalg.solve(added @ added.T + _RIDGE * np.eye(self.changing), added @ self.residuals)
        return np.asarray(self.residuals - change @ added)

    def bootstrap_pvalue(self) -> float:
        """Of the largest statistic, with the regressors fixed and the residuals given random signs (Hansen, 2000).

        That allows for unequal variances, and for regressors that trend or drift, which the limit does not. Fitting
        shrinks the residuals that the draws are made of, so the draws are enlarged as HC3 would.
        """
        count, q = len(self.residuals), self.changing
        ends = _spaced(0, count, _MOST_SEGMENTS + 1)
        tried = np.flatnonzero((ends >= self.margin) & (ends <= count - self.margin))
        moments, whiteners = self._moments(ends[tried])
        signs = np.random.default_rng(_SEED).choice([-1.0, 1.0], (len(ends) - 1, _DRAWS + 1))
        signs[:, 0] = 1  # the sample itself
        segments = np.add.reduceat(self.basis * self.residuals, ends[:-1], axis=1)
        totals = segments @ signs
        sums = np.cumsum(segments[:q].T[:, :, None] * signs[:, None], axis=0)[tried - 1] - moments @ totals
        falls = np.square(whiteners @ sums).sum(axis=1).max(axis=0)
        shares = falls / np.maximum(self.residuals @ self.residuals - np.square(totals).sum(axis=0), falls)
        squares = np.square(self.residuals)
        shrinkage = 1 - squares @ dots(self.basis, self.basis) / squares.sum()  # 1 − h, where the large errors are
        return float(np.mean(shares >= shares[0] * shrinkage**2))

    def _moments(self, dates: Integers) -> tuple[Floats, Floats]:
        """At each date M, and the inverse of a root of M_zz − M M'."""
        q = self.changing
        moments = np.stack([_running(z * self.basis, dates) for z in self.basis[:q]], axis=1)
        spread = moments[:, :, :q] - moments @ moments.mT + _RIDGE * np.eye(q)
        return moments, np.linalg.inv(np.linalg.cholesky(spread))

    def _statistics(self, dates: Integers) -> Floats:
        """(RSS − RSS_t) / (RSS_t / (n − k − q))."""
        sums = _running(self.basis[: self.changing] * self.residuals, dates)
        falls = np.square(self._moments(dates)[1] @ sums[:, :, None]).sum(axis=(1, 2))
        rss, freedom = self.residuals @ self.residuals, len(self.residuals) - len(self.basis) - self.changing
        return np.asarray(freedom * falls / np.maximum(rss - falls, _EXACT * rss))


def _spaced(first: int, last: int, most: int) -> Integers:
    return np.rint(np.linspace(first, last, min(last - first + 1, most))).astype(np.intp)


def _running(values: Floats, dates: Integers) -> Floats:
    """For each date, the sums over the rows before it."""
    return np.cumsum(np.add.reduceat(values, np.append(0, dates), axis=1)[:, :-1], axis=1).T
