"""Addresses that are not paths, and keeping their passwords out of sight."""

import re
from urllib.parse import unquote

STORES = "s3", "s3a", "gs", "gcs", "abfs", "abfss", "hdfs", "viewfs", "file"  # of `pyarrow.fs`
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.:-]+)://")
# People paste passwords that hold @, / or ?. A port and a query are no password, though.
_LOGIN = re.compile(r"([^:/?\[]*):(?!\d+(?:/[^@]*)?\?\w+=)([^@]*(?:@[^@?]*)*)@")
_QUERY = re.compile(r"\?(?=\w+=)")  # Any other question mark belongs to a pattern.
_SECRET = re.compile(r"(?i)pass|pwd|secret|token|key$|^sig")


class Address(str):
    """Its text has no password, so it may be shown and stored. Only a client reads the rest."""

    scheme: str
    user: str
    password: str | None
    location: str  # the host and the path
    options: dict[str, str]

    @property
    def url(self) -> str:
        """Without the login and the options."""
        return f"{self.scheme}://{self.location.rstrip('/')}"


def without_password(text: str) -> str:
    """An `Address`; or a path, as it is."""
    if isinstance(text, Address) or not (scheme := _SCHEME.match(text)):
        return text
    rest, user, password = text[scheme.end() :], "", None
    if login := _LOGIN.match(rest):
        rest, user, password = rest[login.end() :], login[1], unquote(login[2])
    location, *query = _QUERY.split(rest, maxsplit=1)
    pairs = [pair.partition("=") for pair in "".join(query).split("&") if pair]
    # The key of an object store is changed together with its secret.
    shown_user = f"{user}@" if user and not scheme[1].startswith("s3") else ""
    shown = "&".join(f"{k}={v}" for k, mark, v in pairs if mark and _is_plain(k))
    address = Address(f"{scheme[0]}{shown_user}{location}{'?' * bool(shown)}{shown}")
    address.scheme, address.location = scheme[1].lower(), location
    address.user, address.password = unquote(user), password
    address.options = {unquote(key): unquote(value) for key, mark, value in pairs if mark}
    return address


def is_remote(address: str) -> bool:
    return bool(_SCHEME.match(address))


def _is_plain(option: str) -> bool:
    return not _SECRET.search(unquote(option))
