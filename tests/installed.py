"""A check of an installed streamprc, bare or with one extra. It needs nothing else."""

import argparse
import json
import os
import socket
import subprocess
import sys
import sysconfig
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import streamprc
from streamprc import Confusion

COMMAND = Path(sysconfig.get_path("scripts"), "streamprc")
TRUTH, PREDICTED = [1, 1, 1, 1, 0], [1, 0, 0, 0, 0]


def bare(m):
    assert streamprc.loads(streamprc.dumps(m)) == m
    for name in streamprc.__all__:
        getattr(streamprc, name)
    for extra in "dask", "prometheus", "river", "spark":
        code = f"import streamprc.integrations.{extra} as x; x.accumulate(None, None)"
        done = subprocess.run([sys.executable, "-I", "-c", code], capture_output=True, text=True)
        assert f'pip install ".[{extra}]"' in done.stderr.splitlines()[-1], done.stderr
    done = subprocess.run([COMMAND, "report", "log.csv"], capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert 'pip install ".[cli]"' in line


def cli(m):
    with TemporaryDirectory() as folder:
        log, page = Path(folder, "log.csv"), Path(folder, "page.html")
        log.write_text("y_true,y_pred\n" + "".join(map("{},{}\n".format, TRUTH, PREDICTED)))
        printed = subprocess.check_output([COMMAND, "report", log, "--json", "--html", page])
        assert json.loads(printed)["macro"] == m.report().to_dict()["macro"]
        assert "<style" in page.read_text()


def dask(m):
    from dask.dataframe import from_dict

    from streamprc.integrations.dask import accumulate

    frame = from_dict({"y": TRUTH, "p": PREDICTED}, npartitions=2)
    assert accumulate(frame, Confusion(), y_true="y", y_pred="p") == m.snapshot()


def kafka(m):
    from confluent_kafka import Producer

    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    for truth, predicted in zip(TRUTH, PREDICTED, strict=True):
        producer.produce("log", json.dumps({"y_true": truth, "y_pred": predicted}))
    producer.flush(30)
    [broker] = producer.list_topics(timeout=30).brokers.values()
    address = f"kafka://127.0.0.1:{broker.port}/log"
    printed = subprocess.check_output([COMMAND, "report", address, "--json"])
    assert json.loads(printed)["macro"] == m.report().to_dict()["macro"]


def pandas(m):
    assert m.report().to_pandas().loc[1, "f1"] == 0.4


def plot(m):
    assert len(import_module("streamprc.plot").matrix(m).images) == 1


def postgres(m):
    """The driver loads, and gets as far as a port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"postgresql://me@127.0.0.1:{held.getsockname()[1]}/db?table=log"
        done = subprocess.run([COMMAND, "report", address], capture_output=True, text=True)
    assert "Connection refused" in done.stderr, done.stderr


def prometheus(m):
    from streamprc.integrations.prometheus import Collector

    families = {family.name: family for family in Collector(m).collect()}
    assert 0.4 in [sample.value for sample in families["streamprc_f1"].samples]


def river(m):
    metric = import_module("streamprc.integrations.river").F1(1000)
    for row in zip(TRUTH, PREDICTED, strict=True):
        metric.update(*row)
    assert metric.accumulator == m


def spark(m):
    from pyspark.sql import SparkSession

    from streamprc.integrations.spark import accumulate

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"spark.master": "local[1]", "spark.ui.enabled": "false"}
    with SparkSession.builder.config(map=settings).getOrCreate() as running:
        frame = running.createDataFrame(list(zip(TRUTH, PREDICTED, strict=True)), ["y", "p"])
        assert accumulate(frame, Confusion(), y_true="y", y_pred="p") == m.snapshot()


def main():
    checks = {
        check.__name__: check
        for check in (cli, dask, kafka, pandas, plot, postgres, prometheus, river, spark)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="native")
    parser.add_argument("--extra", choices=checks)
    arguments = parser.parse_args()
    assert Path(streamprc.__file__).is_relative_to(sys.prefix), streamprc.__file__
    assert arguments.backend == streamprc.BACKEND, f"the kernel is {streamprc.BACKEND}"
    m = Confusion(1000)
    m.update_many(TRUTH, PREDICTED)
    assert m.f1() == 0.4
    checks.get(arguments.extra, bare)(m)


if __name__ == "__main__":
    main()
