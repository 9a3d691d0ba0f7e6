"""A document inside a notebook's page, where a style sheet would restyle the notebook too."""

from collections.abc import Sequence

from arrowdiff.reports.document import Document, joined
from arrowdiff.reports.formats.html.markup import STATUS_BADGES, Markup

# The notebook's own text colour shows through, so these suit a light and a dark theme.
_STYLES = {
    "code": "background:none;color:inherit;padding:0;white-space:pre-wrap",
    "muted": "opacity:.7",
    "strong": "font-weight:600",
    "good": "font-weight:600",
    "bad": "font-weight:600",
    "left": "background:#e8710a2e",
    "right": "background:#2f81f72e",
    "marked": "color:inherit;padding:0;font-weight:700;border-bottom:2px solid",
    "facts": "display:grid;grid-template-columns:max-content 1fr;gap:0 1em",
    "label": "width:auto;opacity:.7",
    "value": "width:auto;margin:0",
    "scroll": "max-height:30em;overflow:auto",
    "words": "text-align:left;padding:.2em .6em",
    "number": "text-align:right;padding:.2em .6em",
}


class _InlineStyles(Markup):
    def styling(self, classes: Sequence[str]) -> str:
        style = ";".join(_STYLES[name] for name in classes if name in _STYLES)
        return f' style="{style}"' if style else ""


def draw(document: Document) -> str:
    markup = _InlineStyles()
    badge = f"{STATUS_BADGES[document.status]}. " if document.status else ""
    sentences = joined(filter(None, [document.decision, document.verdict]), " ")
    verdict = markup.tag("p", markup.text([badge, sentences]), "strong")
    body = markup.blocks([*document.lead, *document.sections], level=4)
    # These classes stop MathJax from typesetting what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{verdict}{body}</div>'
