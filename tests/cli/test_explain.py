from pathlib import Path

import numpy as np
import pytest

from tests.planted import low_rank

ROOT = 0.5**0.5


def explain(run, text, *options):
    Path("table.csv").write_text(text, encoding="utf-8")
    return run("explain", "table.csv", *options)


def test_every_step_matches_the_sums_done_by_hand(run):
    text = "长,宽\n1,1\n1,3\n2,3\n4,4\n2,4\n"
    steps = explain(run, text, "-k", "1", "--json").json
    expected = {
        "means": [2, 3],
        "centred": [[-1, -2], [-1, 0], [0, 0], [2, 1], [0, 1]],
        "covariance": [[1.5, 1], [1, 1.5]],
        "eigenvalues": [2.5, 0.5],
        "eigenvectors": [[ROOT, ROOT], [ROOT, -ROOT]],
        "scores": ROOT * np.array([[-3], [-1], [0], [3], [1]]),
        "rebuilt": [[0.5, 1.5], [1.5, 2.5], [2, 3], [3.5, 4.5], [2.5, 3.5]],
    }
    for name, numbers in expected.items():
        assert np.array(steps[name]) == pytest.approx(np.array(numbers)), name
    shown = " ".join(explain(run, text, "-k", "1").out.split())
    assert "λ² − 3 λ + 1.25 = 0" in shown
    assert "(-1) × 0.7071 + (-2) × 0.7071 = -2.1213" in shown
    assert "长 1.5 1.0" in shown
    assert "leaves out 16.67%" in shown


def test_scaling_works_the_correlation_matrix_and_long_tables_are_cut(run):
    rows = low_rank(45, 3, 2)
    np.savetxt("rows.csv", rows, delimiter=",", header="a,b,c", comments="")
    steps = run("explain", "rows.csv", "--scale", "-k", "all", "--json").json
    assert np.array(steps["covariance"]) == pytest.approx(np.corrcoef(rows.T))
    assert np.array(steps["rebuilt"]) == pytest.approx(rows)
    assert "and 15 more rows" in run("explain", "rows.csv").out


@pytest.mark.parametrize("text", ["5 2\n2 2\n", ",a,b\na,5,2\nb,2,2\n", "a,b\n5,\n2,2\n"])
def test_it_starts_from_a_covariance_matrix(run, text):
    steps = explain(run, text, "--covariance", "--json").json
    assert steps["eigenvalues"] == pytest.approx([6, 1])
    assert steps["eigenvectors"][0] == pytest.approx(np.array([2, 1]) / 5**0.5)
    assert "λ² − 7 λ + 6 = 0" in " ".join(explain(run, text, "--covariance").out.split())


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n3,\n4,7\n", [], "row 2 has no value in column 'b'"),
        ("a,b\n2,1\n1,2\n4,7\n", ["--covariance"], "is square"),
        ("a,b\n2,1\n0.5,2\n", ["--covariance"], "is symmetric"),
        ("a,b\n1,3\n3,1\n", ["--covariance"], "negative eigenvalue"),
        ("a,b\n-1,0.5\n0.5,1\n", ["--covariance"], "cannot be negative"),
        ("a,b\n2,1\n1,2\n", ["--covariance", "-k", "mle"], "needs rows"),
        ("a,b\n2,1\n1,2\n", ["--covariance", "-k", "3"], "cannot give 3"),
        (
            "\n".join(",".join(str(i * j + 0.5) for i in range(13)) for j in range(4)),
            [],
            "up to 12",
        ),
    ],
)
def test_bad_input_is_explained(run, text, options, message):
    outcome = explain(run, text, *options)
    assert (outcome.status, message in outcome.err) == (2, True)
