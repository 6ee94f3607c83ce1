"""Two river learners' learning curves, and the row at which the better was known to be better.

python examples/prequential.py [curves.png]
"""

import sys

from river import datasets, linear_model, preprocessing, tree

from streamprc import Comparison, Confusion, plot

learners = {
    "logistic regression": preprocessing.StandardScaler() | linear_model.LogisticRegression(),
    "Hoeffding tree": tree.HoeffdingTreeClassifier(grace_period=50),
}
histories = {name: Confusion(step=100) for name in learners}
comparison, verdict = Comparison(step=20), None  # With a step it can allow for bursts.

for x, y in datasets.Bananas():
    predictions = [learner.predict_one(x) for learner in learners.values()]  # Test...
    for learner, history, predicted in zip(
        learners.values(), histories.values(), predictions, strict=True
    ):
        history.update(y, predicted)
        learner.learn_one(x, y)  # ...then train.
    comparison.update(y, predictions)
    _, low, high = comparison.difference("accuracy", sequential=True)
    if verdict is None and (low > 0 or high < 0):
        verdict = comparison.n, list(learners)[low > 0]

ax = plot.series({name: m.series(100, window=1000) for name, m in histories.items()}, "kappa")
ax.set_ylim(-0.1, 0.6)
if verdict:
    print(f"After {verdict[0]:,} rows, the {verdict[1]} was known to be more accurate.")
    ax.axvline(verdict[0], color="gray", linestyle=":")
else:
    print("Neither was shown to be more accurate.")
ax.figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "curves.png", dpi=120)
