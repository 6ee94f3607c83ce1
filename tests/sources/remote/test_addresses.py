import pytest

from streamprc._sources.addresses import without_password
from streamprc._sources.opening import title
from tests.cli.running import streamprc


@pytest.mark.parametrize("password", ["plain", "a@b", "a/b?c#d", "a:b", "a@b/c", "123/ab", "é x"])
def test_password_is_kept_apart_however_it_is_typed(password):
    address = without_password(f"postgresql://me:{password}@db:5432/app?table=x@y&cursor=id")
    assert address == "postgresql://me@db:5432/app?table=x@y&cursor=id"
    assert (address.user, address.password, address.location) == ("me", password, "db:5432/app")
    assert password not in repr(address)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("postgres://db/app?password=x&table=t&sslpassword=y", "postgres://db/app?table=t"),
        ("s3://KEY:se/cret@bucket/logs/?region=eu-west-1", "s3://bucket/logs/?region=eu-west-1"),
        ("abfs://box@me.dfs.core.windows.net/a?sig=x", "abfs://box@me.dfs.core.windows.net/a"),
    ],
)
def test_other_secrets_are_left_out(typed, shown):
    assert without_password(typed) == shown


@pytest.mark.parametrize(
    "text",
    [
        "logs/a:b@c.csv",
        "s3://bucket/hour=10:00/me@corp/part-?.csv",
        "postgresql://db:5432/app?user=me@corp&table=t",
        "postgresql://[::1]:5432/app?user=me@corp",
    ],
)
def test_address_without_a_password_is_unchanged(text):
    assert without_password(text) == text


def test_title_names_the_table_the_topic_or_the_prefix():
    addresses = ["postgres://me:pw@db/app?table=truths", "kafka://b:1/served?config=c", "s3://b/x/"]
    assert title(addresses) == "truths, served, x"


@pytest.mark.parametrize("scheme", ["mysql", "postgresql+psycopg2", "jdbc:postgresql"])
def test_unknown_scheme_is_refused_without_its_password(scheme):
    refusal = streamprc("report", f"{scheme}://me:hunter2@127.0.0.1/app").refusal
    assert f"{scheme}://me@127.0.0.1/app cannot be read" in refusal
