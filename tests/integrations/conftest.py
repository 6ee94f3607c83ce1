import pytest

from tests.integrations import engines


@pytest.fixture(scope="session")
def spark_session(tmp_path_factory):
    with engines.local_spark(tmp_path_factory.mktemp("warehouse")) as session:
        # Several batches to a partition.
        session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "40")
        yield session


@pytest.fixture
def spark(spark_session):
    return engines.Spark(spark_session)


@pytest.fixture(scope="module")
def dask_client():
    """A client makes itself the default scheduler, so it must not outlive its tests."""
    with engines.local_dask() as client:
        yield client


@pytest.fixture
def dask(dask_client):
    return engines.Dask()


@pytest.fixture(
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ("dask", "spark")],
)
def engine(request):
    return request.getfixturevalue(request.param)
