"""How far a fit is from dense code's answer, and the command that measures the same against R."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from agreement.rscript import ask_r


def assert_close(fit, names, params, vcov):
    """In standard errors, or for a coefficient that is fixed, in its own units."""
    errors = np.sqrt(np.abs(np.diag(vcov)))
    errors[errors < 1e-7 * np.abs(params)] = 1
    np.testing.assert_allclose(fit.params[names] / errors, params / errors, rtol=0, atol=1e-6)
    scale = np.outer(errors, errors)
    np.testing.assert_allclose(fit.vcov.loc[names, names] / scale, vcov / scale, rtol=0, atol=1e-6)


def relative(ours, theirs):
    """The largest gap, as a share of the size of each figure, or of 0.001 for one about 0."""
    return float((np.abs(np.asarray(ours) - theirs) / np.maximum(np.abs(theirs), 1e-3)).max())


def compare(script, description, make_case, question, gaps, tolerance):
    """`question` gives a case's settings and table for the R file beside `script`, and `gaps` yields (kind, gap)."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases = [make_case([options.seed, j]) for j in range(options.count)]
    settings, tables = zip(*map(question, cases), strict=True)
    questions = [own | {"table": str(j)} for j, own in enumerate(settings)]
    answers = ask_r(Path(script).with_suffix(".R"), questions, dict(enumerate(tables)))
    found, differing = defaultdict(list), 0
    for case, asked, answer in zip(cases, questions, answers, strict=True):
        if "failure" in answer:
            print(f"R has no answer ({answer['failure']}): {asked}")
            continue
        for kind, gap in gaps(case, answer):
            found[kind].append(gap)
            if not gap <= tolerance:
                differing += 1
                print(f"DIFFERS by {gap:.2g} ({kind}): {asked}")
    for kind, own in found.items():
        print(f"{len(own):5,}  {kind}: at most {max(own):.2g}")
    raise SystemExit(differing > 0)
