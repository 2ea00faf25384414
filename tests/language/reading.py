"""Helpers for the tests of the language, which need column names but no data."""

import pytest

import betahat as bh
from betahat.design.values import SIGNATURES
from betahat.language.formula import expand_formula
from betahat.language.spec import parse_spec
from betahat.language.vocabulary import Vocabulary


def formula(text, columns="yabcdxwz"):
    return expand_formula(parse_spec(text).formula, Vocabulary(tuple(columns), SIGNATURES))


def terms(text, columns="yabcdxwz"):
    return [str(term) for term in formula(text, columns).regressors]


def refusal(function, *arguments, **options):
    with pytest.raises(bh.Error) as caught:
        function(*arguments, **options)
    return caught.value
