"""All that is worked out from a linear fit as a time series. Each part waits until it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from betahat.errors import DataError, HypothesisError
from betahat.inference.allowance import Allowance
from betahat.inference.coefficients import Departure
from betahat.inference.findings import Finding
from betahat.inference.safeguard import Safeguard
from betahat.models.linear.regression import Regression
from betahat.models.timeseries.regression.chronicle import Chronicle
from betahat.models.timeseries.regression.computed_lags import computed_lags
from betahat.models.timeseries.regression.levels import Levels, judge_levels
from betahat.models.timeseries.regression.persistence import persistence
from betahat.models.timeseries.regression.roles import Roles
from betahat.models.timeseries.regression.serial import SerialErrors
from betahat.models.timeseries.regression.stability.tests import Stability
from betahat.models.timeseries.regression.unit_root import UnitRoot
from betahat.numerics.arrays import Floats


@dataclass(frozen=True, eq=False)
class SeriesAnalysis:
    fit: Regression  # with the conventional tests

    @cached_property
    def _chronicle(self) -> Chronicle | DataError:
        try:
            return Chronicle.of(self.fit)
        except DataError as error:
            return error.with_traceback(None)

    @property
    def chronicle(self) -> Chronicle | None:
        """None if the rows are not the periods of one series."""
        return self._chronicle if isinstance(self._chronicle, Chronicle) else None

    @cached_property
    def root(self) -> UnitRoot | None:
        """Where the regressors hold lags of the outcome."""
        chronicle = self._chronicle
        try:
            computed = computed_lags(chronicle) if isinstance(chronicle, Chronicle) else {}
        except DataError:  # the caller has overwritten the rows
            computed = {}
        if (found := persistence(self.fit, computed)) is None:
            return None
        return UnitRoot(
            self.fit, found, Roles(chronicle, found.right) if isinstance(chronicle, Chronicle) else chronicle
        )

    @cached_property
    def stability(self) -> Stability | None:
        return Stability(self.chronicle, self.root.persistence if self.root else None) if self.chronicle else None

    @cached_property
    def _roles(self) -> Roles:
        """Of a model without lags of its outcome."""
        if isinstance(self._chronicle, DataError):
            raise DataError(self._chronicle.message)
        return Roles(self._chronicle, ())

    @cached_property
    def levels(self) -> Levels:
        """The verdict on integration. With lags of the outcome the residuals have no unit root, but the model may."""
        try:
            self.fit.meat.require_residuals()
            if root := self.root:
                if root.is_imposed:
                    raise HypothesisError("The fit's restrictions fix the sum of the lags' coefficients.")
                finding = root.finding()
                return Levels(finding, is_notable=finding.rejects or not root.persistence.target)
            return judge_levels(self._roles)
        except (DataError, HypothesisError) as error:
            return Levels(Finding(f"Not available. {error.message}"), is_notable=False)

    @cached_property
    def withheld(self) -> Safeguard | None:
        """What stands in for every test, if none holds."""
        voids = "" if self.root else self.levels.voids
        return Safeguard("period", "", self.fit.nobs, cause=voids) if voids else None

    @cached_property
    def serial(self) -> SerialErrors | None:
        """Beside lags of the outcome, serial correlation biases the estimates themselves, which no covariance cures."""
        if self.root or self.chronicle is None or self.fit.meat.undefined or self.fit.scores.lines != 1:
            return None
        try:
            serial = SerialErrors(self.chronicle, tuple(self._roles.integrated))
            _ = serial.reappraisal
        except DataError:  # the caller has overwritten the rows
            return None
        return serial

    @property
    def is_correlated(self) -> bool:
        return self.serial is not None and self.serial.reappraisal is not None

    def safeguard(self, departure: Departure) -> Safeguard | None:
        if self.root:
            return None if self.root.is_imposed else self.root.safeguard(departure)
        return self.withheld or (self.serial.safeguard(departure) if self.serial else None)

    def allowance(self, contrasts: Floats) -> Allowance | None:
        source = self.root or self.serial
        return source.allowance(contrasts) if source else None

    def safeguards(self, departures: Sequence[Departure]) -> list[Safeguard | None]:
        """These, or the covariance's own where they are the more cautious."""
        own = self.fit.meat.safeguards
        usual = own(self.fit.meat, departures) if own else [None] * len(departures)
        return list(map(_more_cautious, map(self.safeguard, departures), usual))


def _more_cautious(special: Safeguard | None, usual: Safeguard | None) -> Safeguard | None:
    if special is None or usual is None:
        return special or usual
    return usual if usual.single or usual.pvalue > special.pvalue else special
