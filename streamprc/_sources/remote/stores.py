"""The object stores that `pyarrow.fs` opens, and which of their objects an address names."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from urllib.parse import quote, urlencode

import pyarrow as pa
import pyarrow.fs

from streamprc._errors import InputError
from streamprc._sources.addresses import Address
from streamprc._sources.remote.client import TIMEOUT_SECONDS, OutageError, sentence

_S3_OPTIONS = "endpoint_override", "region", "scheme", "anonymous"
_WILDCARD = re.compile(r"[*?\[]")
_DENIAL = re.compile(r"ACCESS_DENIED|INVALID_ACCESS_KEY|SIGNATURE_DOES|[Pp]ermission")
# They differ from one attempt to the next, and each new wording would be told again.
_DETAILS = re.compile(r"^When .*?: (?=AWS Error)|curlCode: \d+, |; Details.*| \(Request ID.*")


def open_store(address: Address) -> tuple[pyarrow.fs.FileSystem, str]:
    """The store, and the address as a path or a pattern in it."""
    host, _, path = address.location.partition("/")
    if address.scheme.startswith("s3"):
        return _s3(address, host), address.location.rstrip("/")
    login = f"{quote(address.user)}:{quote(address.password, '')}@" if address.password else ""
    query = "?" * bool(address.options) + urlencode(address.options, quote_via=quote)
    uri = f"{address.scheme}://{login}{host}/{query}"
    try:
        store, root = pyarrow.fs.FileSystem.from_uri(uri)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{address}: {sentence(str(error).replace(uri, address))}") from None
    return store, f"{root.rstrip('/')}/{path}".rstrip("/")


def _s3(address: Address, bucket: str) -> pyarrow.fs.FileSystem:
    """Arrow does not heed all of AWS's variables, so they are passed to it."""
    options, variable = address.options, os.environ.get
    if not bucket or _WILDCARD.search(bucket) or options.keys() - {*_S3_OPTIONS}:
        raise InputError(
            f"{address} must name one bucket, as s3://bucket/prefix/ does. "
            f"Its options may be {', '.join(_S3_OPTIONS)}."
        )
    endpoint = options.get("endpoint_override") or variable("AWS_ENDPOINT_URL_S3")
    endpoint = endpoint or variable("AWS_ENDPOINT_URL")
    region = options.get("region") or variable("AWS_REGION") or variable("AWS_DEFAULT_REGION")
    return pyarrow.fs.S3FileSystem(
        access_key=address.user or None,
        secret_key=address.password,
        anonymous=options.get("anonymous") == "true",
        endpoint_override=endpoint.rstrip("/") if endpoint else None,
        scheme=options.get("scheme"),
        region=region or ("us-east-1" if endpoint else pyarrow.fs.resolve_s3_region(bucket)),
        connect_timeout=TIMEOUT_SECONDS / 2,
        request_timeout=TIMEOUT_SECONDS / 2,  # The process cannot end during a request.
        retry_strategy=pyarrow.fs.AwsDefaultS3RetryStrategy(max_attempts=2),
    )


@contextmanager
def translated(address: Address) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        if _DENIAL.search(str(error)):
            raise InputError(
                f"{address}: access is denied. Check the credentials, and that they may list and "
                "get its objects."
            ) from None
        raise OutageError(f"{address}: {sentence(_DETAILS.sub('', str(error)))}") from None


def split_pattern(path: str) -> tuple[str, list[str]]:
    """The folder before the first wildcard, and the names that follow."""
    names = path.split("/")
    fixed = next((n for n, name in enumerate(names) if _WILDCARD.search(name)), len(names))
    return "/".join(names[:fixed]), names[fixed:]


def unmatched(pattern: list[str], names: list[str]) -> list[str] | None:
    """What is left of a path after the folder or the object that matches. None if none does."""
    if not pattern:
        return names
    if pattern[0] == "**":
        rests = (unmatched(pattern[1:], names[skipped:]) for skipped in range(len(names)))
        return next((rest for rest in rests if rest is not None), None)
    if names and fnmatchcase(names[0], pattern[0]):
        return unmatched(pattern[1:], names[1:])
    return None
