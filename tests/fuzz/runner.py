"""Running a fuzz target, with libFuzzer's flags from the command line."""

import sys
from pathlib import Path

import atheris

CORPUS = Path("build/fuzz")


def run(name, target, seeds, **options):
    corpus = CORPUS / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup([*sys.argv, str(corpus)], target, **options)
    atheris.Fuzz()
