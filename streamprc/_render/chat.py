"""A sentence that a chat tool shows as it is, whatever users' text is in it."""

import re

# What Slack, Discord, Mattermost or Teams would read as a mention or a link has a look-alike.
_LOOK_ALIKES = str.maketrans("<>@#[]", "\u2039\u203a\uff20\uff03\uff3b\uff3d")
_BREAK = "\u200b"
# A scheme, or a dot that may start a top-level domain. The endings of logs are none.
_LINK = re.compile(
    r"(?i):(?=//)|\.(?!(?:csv|tsv|jsonl?|log|parquet|gz|txt)\b(?![.-]\w))(?=[^\W\d]{2})"
)


def for_chat(text: str) -> str:
    return _LINK.sub(lambda mark: f"{_BREAK}{mark[0]}{_BREAK}", text.translate(_LOOK_ALIKES))
