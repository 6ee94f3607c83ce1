"""Write the logs that the guide reads: four weeks of a simulated fraud model's predictions.

    python examples/payments.py

From 22 March, the model misses many frauds in version 4.2 of the app on Android.
"""

import csv
import random
from datetime import datetime, timedelta

START, DAYS, ROWS_A_DAY = datetime(2024, 3, 4), 28, 1000
BROKEN_FROM = datetime(2024, 3, 22)
chance = random.Random(0)


def payment(number):
    time = START + timedelta(seconds=number * 86_400 // ROWS_A_DAY)
    app, system = chance.choice(["4.1", "4.2"]), chance.choice(["android", "ios"])
    risk = chance.betavariate(0.1, 0.35)
    is_broken = time >= BROKEN_FROM and (app, system) == ("4.2", "android")
    score = round(risk * (0.52 if is_broken else 1), 3)
    challenger = round(risk * chance.uniform(0.95, 1), 3)
    return {
        "id": number,
        "ts": time,
        "country": chance.choice(["DE", "FR", "US"]),
        "app": app,
        "os": system,
        "score": score,
        "y_pred": int(score >= 0.5),
        "new_score": challenger,
        "new_pred": int(challenger >= 0.5),
        "y_true": int(chance.random() < risk),
    }


def chargeback(row):
    """A fraud that was flagged is confirmed in a day, and a missed one in six."""
    delay = timedelta(days=1 if row["y_pred"] else 6)
    return {"id": row["id"], "ts": row["ts"] + delay, "y_true": 1}


def write(name, rows, columns):
    with open(name, "w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    print(f"{name}: {len(rows):,} rows")


payments = [payment(number) for number in range(DAYS * ROWS_A_DAY)]
chargebacks = [chargeback(row) for row in payments if row["y_true"]]
arrived = [row for row in chargebacks if row["ts"] < START + timedelta(DAYS)]

write("payments.csv", payments, list(payments[0]))
write("served.csv", payments, ["id", "ts", "country", "app", "os", "score"])
write("chargebacks.csv", sorted(arrived, key=lambda row: row["ts"]), ["id", "ts", "y_true"])
