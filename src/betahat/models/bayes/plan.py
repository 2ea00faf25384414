"""The plan of a Bayesian fit, which has a prior and no covariance to choose."""

from dataclasses import dataclass

from betahat.estimation.plan import Plan
from betahat.inference.names import Names
from betahat.models.bayes.prior import Prior, described


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BayesPlan(Plan):
    prior: Prior
    names: Names  # the coefficients, and last σ

    @property
    def prior_kind(self) -> str:
        if not self.prior.is_normal.any():
            return "flat"
        return "natural conjugate" if self.prior.is_conjugate else "independent normal-gamma"

    @property
    def reason(self) -> str:
        article = "an" if self.prior_kind.startswith("i") else "a"
        return f"{self.estimator} ({self.model.description}), as asked, under {article} {self.prior_kind} prior"

    @property
    def prior_text(self) -> str:
        return described(self.prior, self.names) + ("; flat on the fixed effects" if self.model.formula.effects else "")

    def settings(self) -> list[tuple[str, str]]:
        return [("Prior", self.prior_text), *super().settings()]

    def closing_lines(self) -> list[tuple[str, str]]:
        return [line for line in super().closing_lines() if line[0] != "Covariance"]

    def particulars(self) -> dict[str, object]:
        return {"prior": self.prior_text, "prior_kind": self.prior_kind}
