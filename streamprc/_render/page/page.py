"""One HTML page that needs nothing else: no network, no other file."""

import base64
import hashlib
import re
from functools import cache, partial
from typing import Any

from streamprc._extras import require_extra
from streamprc._render.page import charts
from streamprc._render.page.charts import Track
from streamprc._summary import verdict, wording
from streamprc._summary.health import Health
from streamprc._summary.incidents.incident import Reported, order_of
from streamprc._summary.scored import LISTED_SEGMENTS, Scored
from streamprc._summary.summary import Summary

MOST_IN_MATRIX = 12
MOST_MISTAKES = 10
CLASSES_IN_VIEW = 15
MOST_CLASSES = 2_000
MOST_STEPS = 10_000
MOST_INCIDENTS = 50  # of the open ones, and of the past ones
LONGEST_LABEL = 120
_LONGEST_IN_MATRIX = 48
_ROOM_FOR_HEADS = 24  # characters
_ROOM_FOR_COUNTS = {"phone": 24, "tablet": 52}  # characters across the matrix
_NARROWEST_CELL = 4

Section = dict[str, Any]
# Users' text is escaped, so it cannot pass for one of these.
_HEALTH = re.compile(r"<!--health (\w+)-->")


def render_page(
    summary: Summary, refresh: float | None = None, health: Health | None = None
) -> str:
    """The page. With `refresh`, it fetches itself again, and `with_health` must complete it."""
    templates, lead = _templates(), summary.lead
    script = templates.get_template("refresh.js").render() if refresh else ""
    told = health.troubles if health else []
    incidents = verdict.gravest_first(summary.incidents)
    page: str = templates.get_template("page.html").render(
        summary=summary,
        lead=lead,
        notes=[note for note in summary.notes if note not in told],
        open_incidents=[x for x in incidents if x.is_open],
        past_incidents=[x for x in reversed(summary.incidents) if not x.is_open],
        chart_of=partial(charts.of_incident, name_of=summary.step_name),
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
    parts = _templates().get_template("health.html").module
    return _HEALTH.sub(lambda mark: _writable(getattr(parts, mark[1])(health)), page)


def _writable(text: str) -> str:
    """A file's name may hold a lone surrogate, which no encoding can write."""
    return text.encode(errors="backslashreplace").decode()


def _anchor(incident: Reported) -> str:
    """An open incident's start may still move, and its section must stay the same one."""
    subject = hashlib.sha256(_writable(incident.subject).encode()).hexdigest()[:12]
    return f"incident-{subject if incident.is_open and incident.kind != 'floor' else incident.id}"


def _over_time(summary: Summary) -> list[Section]:
    """Steps of rows are numbered apart for labelled rows and for all, so they get two charts."""
    lead, labelled = summary.lead, summary.labelled
    tracks, settled_until = [Track(lead.kind, lead.steps)], float("-inf")
    if lead.kind == "settled" and lead.steps:
        settled_until = order_of(lead.steps[-1].name)
        kind = "provisional" if labelled.kind == "provisional" else "labelled"
        tracks.append(Track(kind, [x for x in labelled.steps if order_of(x.name) > settled_until]))
    if summary.estimates:
        lines = (step.line for step in summary.estimates.steps)
        tracks.append(Track("estimated", [x for x in lines if order_of(x.name) >= settled_until]))
    tracks = [track for track in tracks if track.lines]
    by_row = bool(tracks) and isinstance(tracks[0].lines[0].name, int)
    groups = [[track] for track in tracks] if by_row else [tracks] * bool(tracks)
    falls = [x for x in summary.incidents if x.kind != "floor"]
    return [charts.over_time(x, falls, summary.step_name) | {"tracks": x} for x in groups]


def _matrix(scored: Scored) -> Section | None:
    if (grid := scored.matrix(MOST_IN_MATRIX)) is None:
        return None
    names = [*wording.told_apart(grid.labels, _LONGEST_IN_MATRIX).values(), *grid.pool_names()]
    cells = zip(grid.counts.tolist(), grid.shares("true").tolist(), strict=True)
    wrong = scored.commonest_mistakes(MOST_MISTAKES)
    widest = max(len(wording.amount_text(x)) for x in grid.counts.flat)
    across = len(names) * max(widest + 1, _NARROWEST_CELL) if len(names) > 2 else 0
    too_wide_for = [screen for screen, room in _ROOM_FOR_COUNTS.items() if across > room]
    is_wordy = sum(map(len, names)) > _ROOM_FOR_HEADS and max(map(len, names)) > 2
    return {
        "names": names,
        "pooled": grid.pooled,
        "rows": [list(zip(counts, shares, strict=True)) for counts, shares in cells],
        # Turned on its side, a label in an East Asian script would be upside down.
        "numbered": is_wordy or (bool(too_wide_for) and max(map(len, names)) > 2),
        "too_wide_for": too_wide_for,
        "abstained": scored.abstentions,
        "mistakes": wrong,
        "mistaken": wording.told_apart({x for pair in wrong for x in pair[:2]}, LONGEST_LABEL),
    }


def _trade_off(scored: Scored) -> Section | None:
    if (tradeoff := scored.tradeoff) is None or not tradeoff.choices:
        return None
    path = charts.trade_off(tradeoff.curve)
    return tradeoff.areas | {"path": path, "choices": tradeoff.choices, "advice": tradeoff.advice}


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
        anchor=_anchor,
        changes=partial(verdict.changes_in, most=LONGEST_LABEL),
        counted=wording.counted,
        excess=wording.excess_text,
        label=partial(wording.short_label, most=LONGEST_LABEL),
        parts=verdict.of_parts,
        score=wording.score_text,
        share=wording.share_text,
        texts=partial(wording.told_apart, most=LONGEST_LABEL),
    )
    templates.globals.update(
        CLASSES_IN_VIEW=CLASSES_IN_VIEW,
        LISTED_SEGMENTS=LISTED_SEGMENTS,
        MOST_CLASSES=MOST_CLASSES,
        MOST_INCIDENTS=MOST_INCIDENTS,
        MOST_STEPS=MOST_STEPS,
    )
    return templates
