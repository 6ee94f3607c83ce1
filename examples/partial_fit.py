"""Score a scikit-learn model as it learns from mini-batches: test on each, then train on it."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier

from streamprc import Confusion

X, y = load_digits(return_X_y=True)
X = X / 16
first, *batches = np.array_split(np.arange(len(y)), 36)

model = SGDClassifier(loss="log_loss", random_state=0)
model.partial_fit(X[first], y[first], classes=range(10))
m = Confusion(window=500)

for number, batch in enumerate(batches, 1):
    m.update_many(y[batch], model.predict(X[batch]))
    model.partial_fit(X[batch], y[batch])
    if number % 5 == 0:
        # One accumulator serves any window up to its own.
        short, long = m.last(100).f1("macro"), m.f1("macro")
        print(f"batch {number:2}: macro F1 {short:.3f} on the last 100 rows, {long:.3f} on {m.n}")

recall = m.recall(None)
hardest = min(recall, key=recall.get)
print(f"The hardest digit lately is {hardest}, with recall {recall[hardest]:.3f}.")
