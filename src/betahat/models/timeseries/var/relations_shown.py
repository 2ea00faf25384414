"""What a VECM shows beyond a VAR: its long-run relations."""

from collections.abc import Mapping
from dataclasses import dataclass

from betahat.display.document import Element, Grid, Heading, Paragraph
from betahat.errors import listing
from betahat.estimation.presentation import CellFormat, Cells, TableStatistic, json_rows
from betahat.inference.estimates import Figures, figures_header
from betahat.models.timeseries.var.calibration import Calibration
from betahat.models.timeseries.var.presentation import SeriesPresentation
from betahat.models.timeseries.var.relations import Relations


@dataclass(frozen=True, eq=False)
class RelationsPresentation(SeriesPresentation):
    calibration: Calibration

    @property
    def relations(self) -> Relations:
        return self.calibration.relations

    def sections(self, level: float) -> list[Element]:
        if not (rank := self.relations.rank):
            return super().sections(level)
        header, rows = figures_header(self.fit.df_resid, level), []
        table = self.calibration.vectors(level)
        for names, row in zip(table.index, table.to_numpy().tolist(), strict=True):
            own = Figures(*row)
            rows.append([*names, *(own.cells() if own.std_error else [f"{own.estimate:g}", "fixed", *[""] * 4])])
        grid = Grid(["", "", *header], rows, labels=2, breaks=[self.fit.count * j for j in range(1, rank)])
        key = (
            "Each is this sum of the series, a period before. Its coefficient in an equation above is the speed at "
            "which that series adjusts to it."
        )
        if self.calibration.is_needed:
            key += " The p-values and intervals follow a bootstrap, since t rejects too often in a short sample."
        return [Heading("Cointegrating vectors"), grid, Paragraph(key), *super().sections(level)]

    def caveats(self) -> list[str]:
        relations, notes = self.relations, super().caveats()
        if doubtful := relations.doubtful_scales():
            notes.append(
                f"The vectors are scaled by {listing(doubtful)}, which may belong in no relation, and their estimates "
                "and errors are then unreliable. List first a series that surely does."
            )
        if self.fit.restriction and relations.rank:
            notes.append("The cointegrating vectors are held at their unrestricted estimates.")
        return notes

    def to_dict(self, level: float) -> dict[str, object]:
        table = self.calibration.vectors(level) if self.relations.rank else None
        names = self.relations.names
        vectors = {} if table is None else {name: json_rows(table.loc[[name]].droplevel(0)) for name in names}
        return {**super().to_dict(level), "rank": self.relations.rank, "cointegrating_vectors": vectors}

    def table_statistics(self) -> Mapping[str, TableStatistic]:
        return {"cointegrating_vectors": TableStatistic(self._vector_cells, True), **super().table_statistics()}

    def _vector_cells(self, style: CellFormat) -> Cells:
        relations = self.relations
        return {
            f"{name}, {style.name(series)}": style.number(weight)
            for name, vector in zip(relations.names, relations.vectors.T.tolist(), strict=True)
            for series, weight in zip(self.fit.labels, vector, strict=True)
            if weight
        }
