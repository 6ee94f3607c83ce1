from importlib.util import find_spec

import pytest

from streamprc import Confusion, InputError, Probabilities, ScoreCurve, SetConfusion
from tests.support import batched, fed, require, run_python


@pytest.fixture
def torch():
    require(find_spec("torch") and find_spec("torchmetrics"), "PyTorch and torchmetrics")
    import torch

    return torch


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64"])
def test_scores_with_a_gradient_are_read_in_any_precision(torch, dtype):
    scores = torch.tensor([0.75, 0.5, 0.25], dtype=getattr(torch, dtype), requires_grad=True)
    truth = torch.tensor([1, 0, 1])
    expected = batched(ScoreCurve(), truth, scores, scores)
    assert expected.at(0.5).counts() == (0.75, 0.5, 0.25, 0)
    assert batched(ScoreCurve(), truth[:, None], scores[:, None], scores) == expected
    assert batched(ScoreCurve(), list(truth), list(scores), list(scores)) == expected
    assert fed(ScoreCurve(), *zip(truth, scores, scores, strict=True)) == expected


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("rows", [30, 3000])
def test_a_threshold_flags_what_pytorch_flags(torch, dtype, rows):
    thresholds = [0.7, 0.1, 0.5, 0.0, -0.3, 0.1234, 0.998046875, 0.994140625, 1e-40, -1e-40]
    scores = torch.cat([torch.tensor([*thresholds, -0.0, -torch.inf]), torch.linspace(-1, 1, rows)])
    scores, c = scores.to(getattr(torch, dtype)), ScoreCurve()
    for _ in range(2):  # The second time, the label is known to the kernel.
        c.update_many([1] * len(scores), scores)
    for threshold in thresholds:
        assert c.at(threshold).counts().tp == 2 * (scores >= threshold).sum()


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64"])
def test_probabilities_and_one_hot_truths_may_be_tensors(torch, dtype):
    rows, truth = [[0.75, 0.125, 0.125], [0.5, 0.25, 0.25]], torch.tensor([0, 2])
    scores = torch.tensor(rows, dtype=getattr(torch, dtype), requires_grad=True)
    expected = batched(Probabilities(per_label=False), [0, 2], rows)
    for y_true in truth, torch.nn.functional.one_hot(truth):
        assert batched(Probabilities(per_label=False), y_true, scores) == expected
        assert batched(Probabilities(per_label=False), list(y_true), list(scores)) == expected
        assert fed(Probabilities(per_label=False), *zip(y_true, scores, strict=True)) == expected


def test_tensors_in_a_set_are_labels_and_a_matrix_is_indicators(torch):
    assert fed(SetConfusion(per_label=False), ([2, 5], list(torch.tensor([2, 5])))).f1() == 1
    assert batched(SetConfusion(), torch.eye(3), torch.ones(3, 3).bool()).precision() == 1 / 3


@pytest.mark.parametrize("collect", [set, list])
def test_tensors_in_spans_match_by_value(torch, collect):
    spans = torch.tensor([[0, 5], [7, 8]])
    for truth, predicted in (
        ([(0, 5, "PER"), (7, 9, "PER")], [(a, b, "PER") for a, b in spans]),
        ([((0, 5), "PER"), ((7, 9), "PER")], [(tuple(span), "PER") for span in spans]),
        ([(0, 5), (7, 9)], list(spans)),
    ):
        row = collect(truth), collect(predicted)
        assert fed(SetConfusion(per_label=False), row, row[::-1]).f1() == 0.5
        assert batched(SetConfusion(per_label=False), row, row[::-1]).f1() == 0.5


def test_a_list_of_indicators_is_refused_as_tensors_too(torch):
    with pytest.raises(InputError, match="indicator"):
        SetConfusion().update({0, 3}, list(torch.tensor([1, 0, 0, 1])))


def test_more_dimensions_are_refused_with_a_remedy_that_works(torch):
    truth = torch.tensor([[1, -100], [0, 1]])
    with pytest.raises(InputError, match="flatten"):
        Confusion().update_many(truth, truth)
    assert batched(Confusion(ignore=-100), truth.flatten(), torch.ones(4)).counts() == (2, 1, 0, 0)


def test_two_processes_agree_with_torchmetrics(torch):
    ours, theirs = run_python("examples/torch_workers.py").splitlines()[-2:]
    assert float(ours.split()[-1]) == pytest.approx(float(theirs.split()[-1]), abs=2e-6)
    assert 0.5 < float(ours.split()[-1]) < 1


def test_torch_is_never_imported(torch):
    script = (
        "import streamprc, sys; streamprc.Confusion().update(1, 1); print('torch' in sys.modules)"
    )
    assert run_python("-c", script) == "False\n"


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_a_sparse_tensor_is_refused_with_a_remedy(torch, dtype):
    dense = torch.eye(2, dtype=getattr(torch, dtype))
    for m, column in (Confusion(), dense[0]), (SetConfusion(), dense), (Probabilities(), dense):
        with pytest.raises(InputError, match="to_dense"):
            m.update_many(column, column.to_sparse())
