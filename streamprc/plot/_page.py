"""One HTML page that needs nothing else: no network, no other file."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any

from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.headline import HEADLINE, scores
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._accumulators.segmented import Segmented
from streamprc._extras import require_extra
from streamprc._scores.wording import amount_text, score_name, score_text, short_label, start_text
from streamprc.plot import _sections as sections


def render_page(
    total: sections.Scored,
    *,
    title: str,
    average: str,
    series: Iterable[tuple[Any, Any]] | None = None,
    segments: Segmented[Any] | None = None,
    key_names: Sequence[str] = (),
    curve: ScoreCurve | None = None,
    notes: Sequence[str] = (),
    refresh: float | None = None,
) -> str:
    """The page. With `refresh`, it fetches itself again every so many seconds."""
    span, total = total.span, total.snapshot()
    templates = _templates()
    script = templates.get_template("refresh.js").render() if refresh else ""
    positive = total._settings.codec.pos_label
    page: str = templates.get_template("page.html").render(
        title=title,
        notes=notes,
        n=total.n,
        weight=total.weight,
        span=span,
        average=average,
        positive=1 if positive is None else positive,
        headline=scores(total, average, HEADLINE),
        trend=sections.over_time(series, average) if series else None,
        segments=sections.worst_segments(segments, average) if segments else None,
        key_names=key_names,
        matrix=sections.confusions(total) if total.n and isinstance(total, Confusion) else None,
        classes=sections.classes(total),
        curve=sections.trade_off(curve) if curve is not None and curve.n else None,
        refresh=refresh,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # A file's name may hold a lone surrogate, which no encoding can write.
    return page.encode(errors="backslashreplace").decode()


@cache
def _templates() -> Any:
    jinja = require_extra("jinja2", "plot")
    templates = jinja.Environment(
        loader=jinja.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        amount=amount_text,
        label=partial(short_label, most=sections.LONGEST_LABEL),
        moment=start_text,
        score=score_text,
        score_name=score_name,
    )
    return templates
