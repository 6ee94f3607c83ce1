import numpy as np
import pytest
from sklearn.metrics import recall_score

from streamprc import Confusion, SetConfusion, WindowError, dumps, loads
from tests.support import batched, close


@pytest.mark.parametrize("half_life", [68.97, 0.5, np.float32(2.5), 70.0])
def test_a_half_life_in_rows_may_have_a_fraction(half_life):
    truth, predicted = np.random.default_rng(0).integers(0, 2, (2, 500))
    weights = 0.5 ** (np.arange(500)[::-1] / float(half_life))
    view = batched(Confusion(500), truth, predicted).faded(half_life)
    assert view.recall() == close(recall_score(truth, predicted, sample_weight=weights))


@pytest.mark.parametrize("half_life", [0, -1.5, np.nan, np.inf, True, "1h"])
def test_a_half_life_that_is_no_number_of_rows_is_refused(half_life):
    with pytest.raises(WindowError, match="half_life"):
        Confusion(500).faded(half_life)


@pytest.mark.parametrize(("m", "half_life"), [(Confusion("1d"), "1m"), (Confusion(step=100), 50)])
def test_a_half_life_shorter_than_a_pane_is_refused(m, half_life):
    with pytest.raises(WindowError, match="whole panes"):
        m.faded(half_life)


@pytest.mark.parametrize(("window", "half_life"), [("1h", "7m"), ("1h", "1m"), (300, 3.3)])
@pytest.mark.parametrize("seed", range(4))
def test_faded_sets_are_stored_and_merged(window, half_life, seed):
    rng = np.random.default_rng(seed)
    truth, predicted = rng.random((2, 300, 5)) < [1, 0.4, 0.4, 0.4, 0.4]
    weights = rng.random(300) * 10.0 ** rng.integers(-9, 9) if seed else None
    m = batched(SetConfusion(window), truth, predicted, weights, t=np.arange(300) * 10)
    view = m.faded(half_life)
    for stored in view, view + view:
        loaded = loads(dumps(stored))
        assert loaded == stored
        assert loaded.f1("macro") == close(view.f1("macro"))
        for _ in range(2):
            assert 0 <= loaded.counts(0).tn <= 1e-12 * loaded.weight
