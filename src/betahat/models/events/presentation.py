"""What an event study adds to the summary, JSON and tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from betahat.display.document import Element, Heading, Paragraph
from betahat.estimation.presentation import Gallery, TableStatistic, measure_row, pvalue_row
from betahat.inference.estimates import Estimate
from betahat.inference.findings import Finding
from betahat.inference.safeguard import deciding
from betahat.models.events.pooled import POOLED
from betahat.models.linear.presentation import LinearPresentation

PRE_TRENDS = "pre_trends"

_ON_POOLING = (
    "Each cohort has its own effect in each period, so the usual errors miss the noise of a very small one. The pooled "
    "test counts the differences between the cohorts' effects as noise, which is cautious."
)


@dataclass(frozen=True, eq=False)
class EventPresentation(LinearPresentation):
    att: Estimate
    left_out: str

    def sections(self, level: float) -> list[Element]:
        return [
            Heading("Average effect on the treated"),
            Paragraph("att averages the effects from period 0 on, over the treated rows. Period -1 is the reference."),
            *replace(self.att, level=level).document(),
            *self.fit.diagnostics[PRE_TRENDS].document(),
        ]

    def caveats(self) -> list[str]:
        safeguards = [*self.fit.coefficients.safeguards.values(), self.att.safeguard]
        if not any(own and POOLED in own.method for own in safeguards):
            return super().caveats()
        return [*super().caveats(), _ON_POOLING]

    def to_dict(self, level: float) -> dict[str, object]:
        att = replace(self.att, level=level).to_dict()
        return super().to_dict(level) | {
            **self.fit.plan.particulars(),
            "att": {key: value for key, value in att.items() if key not in ("name", "df")},
            "diagnostics": self.fit.diagnostics.to_dict(),
        }

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        """The p-values are those that verdicts follow."""
        att = self.att
        test = Finding("", name="ATT", pvalue=deciding(att.pvalue, att.safeguard), safeguard=att.safeguard)
        of_att = {
            "att": measure_row("ATT", lambda: att.estimate, usual=True),
            "att_std_error": measure_row("ATT std. error", lambda: att.std_error, usual=True),
            "att_p": pvalue_row(lambda: test, usual=True),
        }
        return {
            **{name: own._replace(estimate=("att", "event[att]")) for name, own in of_att.items()},
            PRE_TRENDS: pvalue_row(lambda: self.fit.diagnostics[PRE_TRENDS], usual=True),
            **super().table_statistics(),
        }

    def table_facts(self) -> list[str]:
        return [*super().table_facts(), *filter(None, [self.left_out])]

    def plots(self) -> Mapping[str, Callable[..., object]]:
        """Those of least squares rest on a leverage that leaves out the deviations."""
        return {}

    def galleries(self) -> list[Gallery]:
        return []
