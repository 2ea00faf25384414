"""The fuzzer's seeds stay valid, and what it once found stays mended."""

import re

import pytest

from betahat.covariance.choice import KINDS
from betahat.design.values import SIGNATURES
from betahat.language.spec import FILE_LINES
from betahat.models.registry import METHODS
from betahat.options.fits import IN_LANGUAGE
from betahat.spec_files import figures
from fuzz import corpus, targets


@pytest.mark.parametrize(("target", "text"), [(name, text) for name, texts in corpus.SEEDS.items() for text in texts])
def test_a_seed_is_accepted(target, text):
    assert targets.run(target, text) == ""


def test_the_seeds_reach_every_line_method_and_transform():
    text = " ".join(text for texts in corpus.SEEDS.values() for text in texts)
    lines = {*IN_LANGUAGE, *FILE_LINES, *corpus.TABLE_LINES, *figures.LINES} - {"labels", "save"}
    assert lines - set(re.findall(r"(\w+):", text)) == set()
    assert {*METHODS, *SIGNATURES} - set(re.findall(r"\w+", text)) == set()
    assert [kind for kind in KINDS if not any(name in text for name in kind.names)] == []


FINDINGS = {
    ("weights", "1<(x/d)^2"): "",
    ("method", "fuller(4tan())"): "does not fit tan(x)",
    ("hypothesis", "2*(x - w)/3 = 1e155-3, 2 x = I(x**2)"): "too far",
    ("hypothesis", "H0:( +1e308)+ b2 = (1^slopes)"): "too far",
    ("hypothesis", "w +1e308"): "too far",
    ("hypothesis", "H0:0-1701e155= (1d)"): "no term d",
    ("spec", "y ~ x\nH1: x > 1e308"): "too far",
    ("hypothesis", "H0: b2 + (b1*1e155) = 1"): "",
    ("hypothesis", "slopes;1e308b1"): "",
    ("hypothesis", "(slopes/1e308)"): "",
    ("hypothesis", "slopes = 0"): "",
    ("hypothesis", "Intercept = 1e43"): "",
    ("unit", "C(season())"): "cannot use season()",
    ("hypothesis", "x-1e155"): "too far",
    ("hypothesis", "(9-1e308)"): "too far",
    ("time", "4*t - u^99"): "is repeated",
    ("time", "mean(t)"): "cannot use mean(t)",
    ("method", "fuller(1e308)"): "from 0 to 1e6",
    ("spec", "y ~ poly(t*1e-170)"): "too extreme",
    ("spec", "(y+1e155) ~ w + [x + x:d ~ z + z:d] | u"): "the outcome are too extreme",
    ("spec", "y ~ I(w*1e200) + x"): "I(w * 1e+200) are too extreme",
}


@pytest.mark.parametrize(("target", "text"), FINDINGS)
def test_a_finding_is_mended(target, text):
    found, message = targets.run(target, text), FINDINGS[target, text]
    assert message in found if message else not found
