import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.calibration import calibration_curve

from tests.page.reading import column, require_fit, unfold, words


def test_two_classes_have_their_losses_and_a_reliability_diagram(told):
    random = np.random.default_rng(0)
    given = random.random(2000)
    truth = (random.random(2000) < given**2).astype(int)
    page, terminal = told(
        pd.DataFrame({"y_true": truth, "p_0": 1 - given, "p_1": given}), "--probs p_*"
    )
    assert words(page, "#log_loss b") == f"{metrics.log_loss(truth, given):.3f}"
    assert f"Brier score {metrics.brier_score_loss(truth, given):.4f}" in terminal
    points = list(zip(*calibration_curve(truth, given, n_bins=10)[::-1], strict=True))
    shown = [line.split()[:2] for line in column(unfold(page), "#reliability tbody tr")]
    assert shown == [[f"{x:.3f}", f"{y:.3f}"] for x, y in points]
    assert all(f"{x:.4f} {y:.4f}" in terminal for x, y in points)
    assert page.locator("#reliability .dot").count() == 10
    assert "0.5 is in use" in words(page, "#curve")
    require_fit(page)


def test_many_classes_have_macro_areas(told):
    random = np.random.default_rng(0)
    given = random.dirichlet([1, 1, 1], 300)
    frame = pd.DataFrame(given, columns=["p_a", "p_b", "p_c"])
    frame["y_true"] = [random.choice(list("abc"), p=row) for row in given]
    page, _ = told(frame, "--probs p_*")
    area = metrics.roc_auc_score(frame.y_true, given, multi_class="ovr")
    assert words(page, "#roc_auc b") == f"{area:.3f}"
    assert "areas are macro averages" in words(page, "#probabilities")
    assert "their likeliest class" in words(unfold(page), "#reliability")
