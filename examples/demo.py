"""A river model learns to spot phishing sites while streamprc scores it. Run `make demo`."""

from river import datasets, linear_model, preprocessing

import streamprc
from streamprc import Confusion


def scores(m):
    return f"{m.precision():9.3f} {m.recall():7.3f} {m.f1():6.3f}"


model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
recent = Confusion(window=200)  # the last 200 predictions
all_time = Confusion()
log = []

print("A logistic regression predicts whether each site is phishing, then learns the answer.")
print(f"streamprc ({streamprc.BACKEND} kernel) scores every prediction as it is made.\n")
print("           the last 200 rows             all time")
print(" rows   precision  recall     F1   precision  recall     F1")
for x, y_true in datasets.Phishing():
    y_pred = model.predict_one(x)  # test...
    model.learn_one(x, y_true)  # ...then train
    recent.update(y_true, y_pred)
    all_time.update(y_true, y_pred)
    log.append((y_true, y_pred))
    if all_time.n % 125 == 0:
        print(f"{all_time.n:5}   {scores(recent)}   {scores(all_time)}")
print("\nThe window shows how the model does now; all time still counts its early mistakes.")

print("\nNow the same predictions, dealt over four shards, as four workers would see them:\n")
print("           rows   precision  recall     F1")
shards = [Confusion() for _ in range(4)]
for index, (y_true, y_pred) in enumerate(log):
    shards[index % 4].update(y_true, y_pred)
merged = sum(shards)

named = {f"shard {number}": shard for number, shard in enumerate(shards, 1)}
for name, m in (named | {"merged": merged, "the whole": all_time}).items():
    print(f"{name:10}{m.n:5}   {scores(m)}")
print(f"\nsum(shards) == all_time: {merged == all_time}. Counts add exactly; ratios would not.\n")
print(merged.report())
