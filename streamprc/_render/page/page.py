"""One HTML page that needs nothing else: no network, no other file."""

import base64
import hashlib
import re
from functools import cache, partial
from typing import Any

from streamprc._extras import require_extra
from streamprc._render.page import charts
from streamprc._render.page.charts import Track
from streamprc._summary import wording
from streamprc._summary.health import Health
from streamprc._summary.scored import LISTED_SEGMENTS, Scored
from streamprc._summary.summary import Summary

MOST_IN_MATRIX = 12
MOST_MISTAKES = 10
CLASSES_IN_VIEW = 15
MOST_CLASSES = 2_000
MOST_STEPS = 10_000
LONGEST_LABEL = 60
_LONGEST_IN_MATRIX = 24
_ROOM_FOR_HEADS = 36  # characters

Section = dict[str, Any]
_HEALTH = re.compile(r'<aside id="health".*?</aside>', re.DOTALL)


def render_page(
    summary: Summary, refresh: float | None = None, health: Health | None = None
) -> str:
    """The page. With `refresh`, it fetches itself again every so many seconds."""
    templates, lead = _templates(), summary.lead
    script = templates.get_template("refresh.js").render() if refresh else ""
    told = health.troubles if health else []
    page: str = templates.get_template("page.html").render(
        summary=summary,
        lead=lead,
        health=health,
        notes=[note for note in summary.notes if note not in told],
        trends=_over_time(summary),
        matrix=_matrix(lead),
        classes=lead.class_rows(CLASSES_IN_VIEW),
        curve=_trade_off(lead),
        refresh=refresh,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return _writable(page)


def with_health(page: str, health: Health) -> str:
    """Health changes while the counts do not, and takes no time to draw."""
    fresh = _writable(_templates().get_template("health.html").render(health=health))
    return _HEALTH.sub(lambda _: fresh, page, 1)


def _writable(text: str) -> str:
    """A file's name may hold a lone surrogate, which no encoding can write."""
    return text.encode(errors="backslashreplace").decode()


def _over_time(summary: Summary) -> list[Section]:
    """Steps of rows are numbered apart for labelled rows and for all, so they get two charts."""
    lead, labelled = summary.lead, summary.labelled
    tracks = [Track(lead.kind, lead.steps)]
    settled_until = lead.steps[-1].name if lead.kind == "settled" and lead.steps else None
    if settled_until is not None:
        kind = "provisional" if labelled.kind == "provisional" else "labelled"
        tracks.append(Track(kind, [x for x in labelled.steps if x.name > settled_until]))
    if summary.estimates:
        lines = (step.line for step in summary.estimates.steps)
        tracks.append(
            Track(
                "estimated", [x for x in lines if settled_until is None or x.name >= settled_until]
            )
        )
    tracks = [track for track in tracks if track.lines]
    by_row = bool(tracks) and isinstance(tracks[0].lines[0].name, int)
    groups = [[track] for track in tracks] if by_row else [tracks] * bool(tracks)
    return [charts.over_time(group, summary.incidents) | {"tracks": group} for group in groups]


def _matrix(scored: Scored) -> Section | None:
    if (grid := scored.matrix(MOST_IN_MATRIX)) is None:
        return None
    names = [*wording.told_apart(grid.labels, _LONGEST_IN_MATRIX).values(), *grid.pool_names()]
    cells = zip(grid.counts.tolist(), grid.shares("true").tolist(), strict=True)
    wrong = scored.commonest_mistakes(MOST_MISTAKES)
    return {
        "names": names,
        "pooled": grid.pooled,
        "rows": [list(zip(counts, shares, strict=True)) for counts, shares in cells],
        # Turned on its side, a label in an East Asian script would be upside down.
        "numbered": sum(map(len, names)) > _ROOM_FOR_HEADS and max(map(len, names)) > 3,
        "abstained": scored.abstentions,
        "mistakes": wrong,
        "mistaken": wording.told_apart({x for pair in wrong for x in pair[:2]}, LONGEST_LABEL),
    }


def _trade_off(scored: Scored) -> Section | None:
    if (tradeoff := scored.tradeoff) is None or not tradeoff.choices:
        return None
    return tradeoff.areas | {"path": charts.trade_off(tradeoff.curve), "choices": tradeoff.choices}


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
        amount=wording.amount_text,
        excess=wording.excess_text,
        label=partial(wording.short_label, most=LONGEST_LABEL),
        moment=wording.start_text,
        score=wording.score_text,
        share=wording.share_text,
        texts=partial(wording.told_apart, most=LONGEST_LABEL),
    )
    templates.globals.update(
        CLASSES_IN_VIEW=CLASSES_IN_VIEW,
        LISTED_SEGMENTS=LISTED_SEGMENTS,
        MOST_CLASSES=MOST_CLASSES,
        MOST_STEPS=MOST_STEPS,
    )
    return templates
