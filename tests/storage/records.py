"""Opening and sealing a stored record with the standard library alone."""

import gzip
import json

from streamprc import dumps


def opened(x):
    return json.loads(gzip.decompress(dumps(x)))


def sealed(record):
    return gzip.compress(json.dumps(record).encode())
