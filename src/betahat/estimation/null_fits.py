"""What the likelihood-ratio and score tests ask of any family, since they fit the model under H0."""

from betahat.errors import HypothesisError
from betahat.estimation.fitted import FittedModel
from betahat.inference.compiler import Hypothesis


def require_linear(hypothesis: Hypothesis, name: str) -> None:
    if not hypothesis.linear:
        message = f"The {name} test fits the model under H0, so that must be linear. Restate it, or use the Wald test."
        raise HypothesisError(message, hypothesis.rows[0].span)


def require_classical(fit: FittedModel) -> None:
    if fit.weighting.is_sampling:
        raise HypothesisError("Sampling weights leave no true likelihood to take a ratio of. Test by lm or wald.")
    if (covariance := fit.covariance).is_robust:
        raise HypothesisError(
            f"The likelihood ratio is chi-squared only if the classical covariance is right, and this fit's is "
            f"{covariance}. Test by lm or wald; or else set vcov to classical."
        )
