"""formulaic builds and names the columns of a model, as recipes that each block of rows then follows.

Its parser runs Python, so it is given terms that are already parsed. It sees no user text, and no data: variables and
levels are placeholders such as {v0} and {v0_2}, which the layout fills in.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from formulaic import FactorValues, Formula, ModelSpec
from formulaic.materializers import FormulaMaterializer
from formulaic.parser import types

from betahat.design.coding import Coding, Contrast
from betahat.design.recipes import Ingredient, Recipe, Shape, TermColumns, TooWide, placeholder
from betahat.language.indicators import INDICATORS


def _field(variable: int, level: int | None = None) -> str:
    return "{" + placeholder(variable, level) + "}"


class _Factor(NamedTuple):
    variable: int
    contrast: Contrast


class _LazyMaterializer(FormulaMaterializer):  # type: ignore[misc]
    """formulaic decides which terms get every level, and multiplies and names the columns. Only the values wait."""

    REGISTER_OUTPUTS = ("recipes",)
    INTERFACE_EXPLICIT_OVERRIDES = False

    def _init(self) -> None:
        self.width = 0

    def _encode_constant(
        self, value: int, metadata: object, encoder_state: object, spec: ModelSpec, drop_rows: object
    ) -> Recipe:
        self.width += 1
        return Recipe()

    def _encode_numerical(
        self, values: Recipe, metadata: object, encoder_state: object, spec: ModelSpec, drop_rows: object
    ) -> Recipe:
        return values

    def _encode_categorical(
        self,
        values: _Factor,
        metadata: object,
        encoder_state: object,
        spec: ModelSpec,
        drop_rows: object,
        reduced_rank: bool = False,
    ) -> FactorValues:
        variable, coding = values.variable, Coding(values.contrast, reduced_rank)
        levels = [_field(variable, level) for level in range(values.contrast.levels)]
        if values.contrast.kind == INDICATORS:
            fields = [field for level, field in enumerate(levels) if level not in coding.omitted]
            dummies = {own: Recipe((Ingredient(variable, column, own, coding),)) for column, own in enumerate(fields)}
            return FactorValues(dummies, kind="categorical", format="{name}[{field}]")
        contrasts = values.contrast.of(levels)
        template, columns = contrasts.get_factor_format(levels, reduced_rank), {}
        for column, field in enumerate(contrasts.get_coding_column_names(levels, reduced_rank)):
            label = template.format(name="", field=field).removeprefix("[").removesuffix("]")
            columns[field] = Recipe((Ingredient(variable, column, label, coding),))
        return FactorValues(columns, kind="categorical", format=template)

    def _get_columns_for_term(
        self, factors: list[dict[str, Recipe]], spec: ModelSpec, scale: float = 1
    ) -> dict[str, Recipe]:
        self.width += math.prod(map(len, factors))
        if self.width > self.params["widest"]:
            firsts = (next(iter(columns.values())) for columns in factors)
            raise TooWide(frozenset(recipe.ingredients[0].variable for recipe in firsts), self.width)
        products: dict[str, Recipe] = super()._get_columns_for_term(factors, spec, scale)
        return products

    def _combine_columns(
        self, cols: Sequence[tuple[str, Recipe]], spec: ModelSpec, drop_rows: object
    ) -> dict[str, Recipe]:
        return dict(cols)


def _lazy_values(variable: int, shape: Shape) -> FactorValues:
    if isinstance(shape, Contrast):
        return FactorValues(_Factor(variable, shape), kind="categorical", spans_intercept=shape.omitted is None)
    if shape is None:
        return FactorValues(Recipe((Ingredient(variable),)), kind="numerical")
    basis = {str(j + 1): Recipe((Ingredient(variable, j, str(j + 1)),)) for j in range(shape)}
    return FactorValues(basis, kind="numerical")


def _parsed(term: tuple[int, ...]) -> types.Term:
    looked_up = [types.Factor(_field(variable), eval_method="lookup") for variable in term]
    return types.Term(looked_up or [types.Factor("1", eval_method="literal")])


@lru_cache(maxsize=128)
def materialize(terms: tuple[tuple[int, ...], ...], shapes: tuple[Shape, ...], widest: int) -> list[TermColumns]:
    """The columns of each term, whose variables are places in `shapes`. Each term spans what the earlier ones leave."""
    if not terms:
        return []
    data = {_field(variable): _lazy_values(variable, shape) for variable, shape in enumerate(shapes)}
    spec = ModelSpec(Formula(list(map(_parsed, terms)), _ordering="none"), na_action="ignore")
    matrix = _LazyMaterializer(data, widest=widest).get_model_matrix(spec)
    return [
        TermColumns({name: matrix[name] for name in term.columns}, not term.scoped_terms)
        for term in matrix.model_spec.structure
    ]
