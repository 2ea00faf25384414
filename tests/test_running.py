import pickle
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest

import betahat as bh
from betahat.files.datafile import DataFile
from examples import close, design, panel, workers

FROZEN = Path(__file__).parent / "frozen" / "v1"
EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def ols(y, *columns, weights=None):
    root = np.ones(len(y)) if weights is None else np.sqrt(np.asarray(weights))
    return np.linalg.lstsq(design(*columns) * root[:, None], np.asarray(y) * root, rcond=None)[0]


@pytest.fixture
def run(tmp_path):
    panel().to_csv(tmp_path / "d.csv", index=False)

    def run(text, **options):
        (tmp_path / "m.bh").write_bytes(text.encode() if isinstance(text, str) else text)
        return bh.run(tmp_path / "m.bh", **options)

    return run


def test_a_version_1_file_keeps_its_meaning():
    done, d = bh.run(FROZEN / "everything.bh"), pd.read_csv(FROZEN / "data" / "plain.csv")
    assert list(done) == ["(1)", "Weighted, in part", "IV", "LIML", "Panel", "Größe", "Workbook", "Streamed", "Bundled"]
    assert [fit.to_dict()["vcov"] for fit in done.values()] == ["HC1", "classical", "HC1", "HC1", "cluster(id)"] + [
        "HC1"
    ] * 4
    for name in ("(1)", "Streamed"):
        close(done[name].params, ols(d.y, d.x))
    late = d[d.t > 0]
    close(done[1].params, ols(late.y, late.x, late.g == "Genève", late.g == "Zürich", late.x**2, weights=1 / late.wt))
    close(done["IV"].params, ols(d.y, d.x, design(d.x, d.z1, d.z2) @ ols(d.e, d.x, d.z1, d.z2)))
    assert done["LIML"].estimator == "LIML"
    lagged = d.groupby("id").x.shift()[d.t > 0]
    close(done["Panel"].params, ols(late.y, lagged, *(late.id == i for i in range(1, 6)))[1:2])
    days = d[1:11]
    close(done["Größe"].params, ols(days.y, d.x[:10], days.x, days.g == "Bern", days.g == "Genève"))
    close(done["Workbook"].params, ols(d.y[18:], d.x[18:]))
    close(done["Bundled"].params, ols(np.log(workers().wage), workers().educ))
    stated = [[(test.R.tolist(), test.r.tolist(), test.alternative) for test in done[i].tests] for i in range(3)]
    assert stated[0] == [([[0, 1]], [1], "")]
    assert [R for R, _, _ in stated[1]] == [
        [[0, 0, 1, 0, 0], [0, 0, 0, 1, 0]],
        [[0, 1, 0, 0, -1]],
        [[0, 1, 0, 0, 0], [0, 0, 0, 0, 1]],
    ]
    assert [alternative for _, _, alternative in stated[2]] == ["e < 1", "x > 0", ""]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.bh")), ids=lambda path: path.name)
def test_the_examples_run_and_fit_a_terminal(path, tmp_path):
    done = bh.run(path, folder=tmp_path)
    assert len(done) >= path.read_text().count("\nmodel ")
    assert done.tables or "Side by side" in str(done)
    assert max(map(len, str(done).splitlines())) <= 80


def test_the_paper_goes_from_the_data_to_its_tables_and_figure(tmp_path):
    """The figures are those of fixest."""
    done = bh.run(EXAMPLES / "castle.bh", folder=tmp_path)
    close(
        done.tables["3"].tidy()["estimate"],
        [0.0693984292839, 0.076316721319, 0.0277445605054, 0.0194028080016, 0.0108576620287],
        1e-6,
    )
    assert {path.suffix for path in done.outputs} == {".tex", ".docx", ".pdf", ".png"}
    assert r"\label{tab:main}" in (tmp_path / "results/main.tex").read_text(encoding="utf-8")
    cells = [cell.text for cell in docx.Document(tmp_path / "results/main.docx").tables[0]._cells]
    assert {"Sun and Abraham", "Law in force", "0.019"} <= set(cells)


def test_the_problem_set_has_the_answers_of_r(tmp_path):
    done = bh.run(EXAMPLES / "problem-set.bh", folder=tmp_path)
    simple, multiple = (done[name].to_dict() for name in ("Simple", "Multiple"))
    new = simple["predictions"][1]
    found = [new["lower"], new["upper"], simple["anova"]["Explained"]["F"], multiple["chow"][0]["F"]]
    close(
        [*found, done["Restricted"].rss, done["IV"].std_errors["educ"]],
        [-4.21705488003, 11.9197218679, 56.409512459, 0.846222480127, 188.42963091, 0.0335885540366],
    )
    close(pd.read_csv(tmp_path / "answers/residuals.csv").residual.dropna(), done["Simple"].residuals)
    assert len(done.outputs) == 6


def test_a_stored_analysis_keeps_its_meaning(tmp_path):
    """The figures are those of R's lm and fixest."""
    done = bh.run(FROZEN.parent / "v2" / "analysis.bh", folder=tmp_path)
    asked = done["Asked"].to_dict()
    found = [asked["estimates"][0]["upper"], asked["predictions"][0]["upper"], done["Counts"].std_errors["educ"]]
    found += [
        done["Event"].estimate("att").estimate,
        done["Trends"].params["post"],
        done["Split city = 1 (2)"].params["educ"],
    ]
    close(found, [0.131766141671, 1.16318676697, 121.660584433, 0.0194028080016, 0.035590964633, 0.104992641865], 1e-7)
    assert sorted(path.name for path in done.outputs) == ["event.svg", "main.tex", "rows.csv", "summary.docx"]
    assert (done.title, len(done.series), len(done.comparisons), len(done)) == ("Everything", 1, 1, 12)


def test_the_wage_example_gives_the_textbook_estimate():
    assert round(bh.run(EXAMPLES / "wages.bh")["Parents"].params["educ"], 6) == 0.061397


def test_the_data_are_read_once_and_only_as_far_as_needed(run, monkeypatch):
    reads, read = [], DataFile.read
    monkeypatch.setattr(DataFile, "read", lambda file, names: reads.append(sorted(names)) or read(file, names))
    run("data: d.csv\ny ~ x\ny ~ w\n  data: ./d.csv\n  vcov: cluster(id)")
    assert reads == [["id", "w", "x", "y"]]


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n"), ("utf-8", "\r")]
)
def test_files_as_editors_save_them(run, encoding, end):
    text = "# Löhne und Gehälter für Zürich\ndata: d.csv \nmodel Größe:\n\ty ~ x\n\tH0: x = 1"
    done = run(text.replace("\n", end).encode(encoding))
    close(done["Größe"].params, ols(panel().y, panel().x))
    assert done["Größe"].tests[0].hypothesis == "x = 1"


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("data: d.csv\ny ~ x\n\ny ~ x + wx", bh.SpecError, r"m\.bh:4:9: The data have no column wx"),
        ("data: d.csv\ny ~ x\nH0: b7 = 0", bh.Error, r"m\.bh:3:5: "),
        ("data: d.csv\nvcv: HC1\ny ~ x", bh.SpecError, r"m\.bh:2:1: .*Did you mean vcov"),
        ("# c\ndata: e.csv\ny ~ x", bh.DataError, r"m\.bh:2:7: There is no file"),
        ("data: d.csv\ny ~ x\ny ~ [e + e2 ~ z1]", bh.IdentificationError, r"m\.bh:3:"),
        ("y ~ x", bh.DataError, "There are no data"),
        ("data: d.csv", bh.SpecError, "no model"),
        ("", bh.SpecError, "no model"),
        ("#" * 3_000_000, bh.SpecError, "limit of 1 MB"),
    ],
    ids=range(9),
)
def test_errors_name_their_place(run, text, kind, message):
    with pytest.raises(kind, match=message):
        run(text)


@pytest.mark.parametrize(
    "text",
    ["y ~ x\n\nvcov: HC1\ny ~ w", "model A:\n  y ~ x\nvcov: HC1\nmodel B:\n  y ~ w", "y ~ x\n\n#\nvcov: HC1\n\ny ~ w"],
)
def test_an_option_between_two_models_is_not_guessed_at(run, text):
    with pytest.raises(bh.SpecError, match="vcov stands between two models"):
        run("data: d.csv\n" + text)


@pytest.mark.parametrize("text", ["y ~ x\nvcov: HC1\n\ny ~ w", "model A:\n  y ~ x\n\n  vcov: HC1\nmodel B:\n  y ~ w"])
def test_an_option_below_a_model_is_that_models_alone(run, text):
    assert [fit.to_dict()["vcov"] for fit in run("data: d.csv\n" + text).values()] == ["HC1", "classical"]


def test_a_run_is_a_mapping_that_pickles(run):
    done = run("data: d.csv\nmodel A: y ~ x\ny ~ w")
    assert done[0] is done["A"] and done[-1] is done["(2)"]
    with pytest.raises(KeyError, match="The models are A and"):
        done["B"]
    assert str(pickle.loads(pickle.dumps(done))) == str(done)


def test_own_functions(run):
    done = run("data: d.csv\ny ~ twice(x)", functions={"twice": lambda x: 2 * x})
    close(done[0].params, ols(panel().y, 2 * panel().x))
    assert "Side by side" not in str(done)


def test_its_table_never_replaces_its_data(run, tmp_path):
    before = (tmp_path / "d.csv").read_bytes()
    with pytest.raises(bh.DataError, match="would change the input"):
        run("data: d.csv\ny ~ x").table().save(tmp_path / "d.csv")
    assert (tmp_path / "d.csv").read_bytes() == before


@pytest.mark.parametrize(("path", "message"), [(3, "path of a .bh file"), ("none.bh", "no file"), (".", "Cannot read")])
def test_what_is_not_a_file(path, message):
    with pytest.raises(bh.Error, match=message):
        bh.run(path)


def test_a_stored_file_of_likelihoods_keeps_its_meaning():
    """The figures are those of R's glm and polr."""
    run = bh.run(FROZEN.parent / "v2" / "likelihood.bh")
    close([fit.loglik for fit in run.values()], [-466.04116421, -360.82605425])
    assert [test.rejects for fit in run.values() for test in fit.tests] == [True, True, False]
    assert run.table().to_frame().loc["Estimator"].tolist() == ["logit", "ordered logit"]


def test_a_stored_file_of_systems_keeps_its_meaning():
    """The figures are those of systemfit."""
    run = bh.run(FROZEN.parent / "v2" / "systems.bh")
    close(run["Klein"].params.iloc[[1, 5, 9]], [0.16450976620, -0.35653227674, 0.37477910898])
    assert [fit.estimator for fit in run.values()] == ["3SLS", "2SLS", "SUR"]
    assert [test.df[0] for fit in run.values() for test in fit.tests] == [1, 2]


def test_a_stored_file_of_panels_keeps_its_meaning():
    """The figures are those of plm, for the first slope of each. Mundlak's is that of fixed effects."""
    run = bh.run(FROZEN.parent / "v2" / "panels.bh")
    slopes = [fit.params.drop("Intercept", errors="ignore").iloc[0] for fit in run.values()]
    close(slopes, [-0.342836313443, -0.407635207422, -0.669811425018, 0.853895476537, 1.05523328703])
    assert len(run["Mundlak"].tests) == 1 and run.table().to_frame().shape[1] == 5


def test_a_stored_file_of_time_series_keeps_its_meaning():
    """The figures are those of R's lm, arima, vars and urca."""
    run = bh.run(FROZEN.parent / "v2" / "series.bh")
    close([run["Dynamic"].params.iloc[1], run["Vector"].params["unemp[lag(unemp, 1)]"]], [1.6375694393, 1.6026716752])
    assert [run["Errors"].loglik, run["Airline"].loglik] == pytest.approx([-3.0430032657, 244.6964868], abs=1e-5)
    close(run["Corrected"].params[["log(realinv)[ec1]", "log(realgdp)[ec1]"]], [-0.146715823642, -0.014631885097])
    assert [test.df[0] for fit in run.values() for test in fit.tests] == [3, 1, 2]


def test_a_stored_file_of_priors_keeps_its_meaning():
    """The figures are from quadrature in R."""
    flat, conjugate, independent = bh.run(FROZEN.parent / "v2" / "bayes.bh").values()
    close([conjugate.log_marginal_likelihood, independent.log_marginal_likelihood], [-6150.69840346, -6147.26920986])
    close([flat.tests[0].probability, independent.tests[0].probability], [0.989783618365, 0.998758974634])
    close(independent.tests[1].bayes_factor, 0.177806041059)


def test_a_stored_file_of_limited_outcomes_keeps_its_meaning():
    """The figures are those of AER's tobit and VGAM."""
    run = bh.run(FROZEN.parent / "v2" / "limited.bh")
    close([run["Hours"].loglik, run["Children"].loglik], [-3432.2485363, -449.51442344])
    assert [fit.estimator for fit in run.values()] == ["Tobit", "Heckman", "multinomial logit", "logit", "probit"]
    assert [len(fit.tests) for fit in run.values()] == [2, 2, 2, 2, 1]
