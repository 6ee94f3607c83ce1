import pytest
from scipy import stats

from streamprc._scores import distributions

TAILS = [0.9, 0.5, 0.3, 0.025, 1e-4, 1e-12]


@pytest.mark.parametrize("freedom", [1, 2, 2.5, 7, 19, 300.5, 50_000, 10**7])
def test_quantiles_equal_scipys(freedom):
    for tail in TAILS:
        student = distributions.student_quantile(tail, freedom)
        assert student == pytest.approx(stats.t.isf(tail, freedom), rel=1e-7, abs=1e-9)
        chi_squared = distributions.chi_squared_quantile(tail, freedom)
        assert chi_squared == pytest.approx(stats.chi2.isf(tail, freedom), rel=1e-7)


def test_the_normal_tail_undoes_its_quantile():
    for tail in TAILS:
        z = distributions.normal_quantile(tail)
        assert z == pytest.approx(stats.norm.isf(tail), abs=1e-9)
        assert distributions.normal_tail(z) == pytest.approx(tail)
