"""The real Spark and Dask, on 127.0.0.1, behind the little that their tests need of both."""

import os
import shutil
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from unittest import mock

import pandas as pd
import pyarrow as pa

from tests.support import require


@contextmanager
def local_spark(warehouse):
    require(find_spec("pyspark"), 'PySpark: pip install ".[spark]"')
    require(shutil.which("java") or os.environ.get("JAVA_HOME"), "Java")
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[2,2]",  # Two threads, and two attempts at a task.
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(warehouse),
    }
    with mock.patch.dict(os.environ, SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable):
        session = SparkSession.builder.config(map=settings).getOrCreate()
    with session:
        yield session


@contextmanager
def local_dask():
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


class Spark:
    def __init__(self, session):
        from streamprc.integrations.spark import accumulate

        self.session, self.accumulate = session, accumulate

    def frame(self, columns, partitions=2):
        """With more partitions than rows, some are empty."""
        return self.session.createDataFrame(pa.table(columns)).repartition(partitions)

    def hooked(self, frame, hook):
        """The frame, with `hook()` called in each task once it has given all its rows."""

        def passing(batches):
            yield from batches
            hook()

        return frame.mapInArrow(passing, frame.schema)


class Dask:
    def __init__(self):
        from streamprc.integrations.dask import accumulate

        self.accumulate = accumulate

    def frame(self, columns, partitions=2):
        import dask.dataframe as dd

        whole = pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)
        return dd.from_map(lambda k: whole.iloc[k::partitions], range(partitions), meta=whole[:0])

    def hooked(self, frame, hook):
        def passing(partition):
            hook()
            return partition

        return frame.map_partitions(passing, meta=frame)
