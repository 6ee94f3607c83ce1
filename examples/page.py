"""Write the page of a fraud model whose labels come late, and which now misses one kind of fraud.

python examples/page.py page.html
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

DAY, START, ROWS, DAYS = 86_400, 1_704_067_200, 90_000, 70
rng = random.Random(0)

with tempfile.TemporaryDirectory() as folder:
    log, labels = Path(folder, "payments.csv"), Path(folder, "chargebacks.csv")
    with open(log, "w") as payments, open(labels, "w") as chargebacks:
        print("id,ts,p,country,channel", file=payments)
        print("id,y_true", file=chargebacks)
        for number in range(ROWS):
            day, risk = number * DAYS / ROWS, rng.betavariate(0.15, 0.6)
            country, channel = rng.choice(["DE", "FR", "ES"]), rng.choice(["app", "web"])
            score = risk * (0.55 if day >= 42 and (country, channel) == ("ES", "app") else 1)
            time = START + round(day * DAY)
            print(number, time, f"{score:.3f}", country, channel, sep=",", file=payments)
            # A fraud that was flagged is confirmed in a day, and a missed one in nine.
            if rng.random() < risk and day + (1 if score >= 0.5 else 9) < DAYS:
                print(number, 1, sep=",", file=chargebacks)
    flags = "--id id --time ts --wait 10d --default 0 --score p --threshold 0.5 --every day"
    command = [Path(sys.executable).with_name("streamprc"), "report", log, "--labels", labels]
    page = sys.argv[1] if len(sys.argv) > 1 else "page.html"
    flags += " --by country --by channel"
    subprocess.run([*command, *flags.split(), "--html", page], check=True)
