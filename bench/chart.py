"""The figures of one run, drawn."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

_COLORS = {"arrowdiff": "#0b6bcb", "hand SQL": "#b0b7c0"}
_PANELS = {
    "Time, as a share of hand SQL's": ("seconds", "{:.1f} s"),
    "Peak memory, as a share of hand SQL's": ("megabytes", "{:,} MB"),
}


def draw(everything: dict[str, dict], path: Path) -> None:
    rows = {
        name: results
        for name, results in everything.items()
        if all(isinstance(results[who], dict) for who in _COLORS)
    }
    figure = Figure(figsize=(10, 1 + 0.45 * len(rows)), layout="constrained")
    panels = figure.subplots(1, len(_PANELS), sharey=True)
    for axes, (title, (measure, spelling)) in zip(panels, _PANELS.items(), strict=True):
        for offset, (who, color) in zip((-0.2, 0.2), _COLORS.items(), strict=True):
            shares = [row[who][measure] / row["hand SQL"][measure] for row in rows.values()]
            places = [n + offset for n in range(len(rows))]
            bars = axes.barh(places, shares, 0.38, color=color, label=who)
            labels = [spelling.format(row[who][measure]) for row in rows.values()]
            axes.bar_label(bars, labels, padding=3, fontsize=8)
        axes.set(title=title, xticks=[])
        axes.margins(x=0.2, y=0.01)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].set_yticks(range(len(rows)), rows)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "arrowdiff"}):
        figure.savefig(path, metadata={"Date": None})
