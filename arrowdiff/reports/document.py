"""The structure of a report, which the terminal, Markdown and HTML each draw.

Text in a document is raw. Whatever draws it escapes all of it, so users' text can go anywhere.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from arrowdiff.result import Sample

#: "fail" is a policy's word, and so is "pass" where there is one. The others speak of the data.
Status = Literal["pass", "fail", "drift", "unverified", "error"]
Tone = Literal["plain", "muted", "strong", "good", "bad", "warning", "left", "right"]


class Selection(NamedTuple):
    """The rows that a figure counts: `total` in all, of which `samples` gives those in the result.

    `column` is what they share.
    """

    label: str
    total: int
    samples: Callable[[], Iterable[Sample]]
    column: str | None = None


class RowLink(NamedTuple):
    """The rows with a status, with a change in a column, or in a selection; with none, all that
    mismatch. The status "any" takes in identical rows too.

    `table` names the table that is meant in a report on many. `part` is "rows" or "schema", or
    empty for the table as a whole.
    """

    status: str | None = None
    column: str | None = None
    selection: Selection | None = None
    table: str | None = None
    part: str = "rows"


class Span(NamedTuple):
    """A run of text. `code` is for names and values; `marked` is the part of one that changed.

    `fallback` stands in for a symbol that the output's encoding lacks. A page draws a bar
    for a `share`, which is between 0 and 100, and follows a `link`.
    """

    text: str
    tone: Tone = "plain"
    code: bool = False
    marked: bool = False
    fallback: str | None = None
    share: float | None = None
    link: RowLink | None = None


Text: TypeAlias = "str | Span | Sequence[Text]"

ARROW = Span(" → ", "muted", fallback=" -> ")
#: How many characters of a sentence, a source or a setting are shown.
LONGEST_SPAN = 2000


class Paragraph(NamedTuple):
    text: Text


class Item(NamedTuple):
    """One of a list, with lines under it."""

    text: Text
    details: Sequence[Text] = ()


class Bullets(NamedTuple):
    items: Sequence["Item | Text"]

    def each(self) -> Iterator[Item]:
        return (item if isinstance(item, Item) else Item(item) for item in self.items)


class Facts(NamedTuple):
    """Labels, each with its value."""

    items: Sequence[tuple[Text, Text]]


class Table(NamedTuple):
    """`numeric` holds the positions of the columns that are aligned to the right."""

    headers: Sequence[Text]
    rows: Sequence[Sequence[Text]]
    numeric: Collection[int] = ()


class Section(NamedTuple):
    title: Text
    blocks: Sequence["Block"]


Block: TypeAlias = Paragraph | Bullets | Facts | Table | Section


class Document(NamedTuple):
    """`verdict` is one sentence on the data, and `decision` one on the policy.

    `lead` comes under them, and is the last to be shortened.
    """

    status: Status | None
    verdict: Text
    lead: Sequence[Block] = ()
    sections: Sequence[Section] = ()
    decision: Text = ""


def spans(text: Text) -> Iterator[Span]:
    if isinstance(text, str):
        yield Span(abridged(text, LONGEST_SPAN))
    elif isinstance(text, Span):
        long = len(text.text) > LONGEST_SPAN
        yield text._replace(text=abridged(text.text, LONGEST_SPAN)) if long else text
    else:
        for part in text:
            yield from spans(part)


def plain(text: Text) -> str:
    return "".join(span.text for span in spans(text))


def abridged(text: str, room: int) -> str:
    """Both ends of a long text. A hash of the whole keeps it unlike others with the same ends."""
    if len(text) <= room:
        return text
    from hashlib import sha256

    digest = sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{text[: room // 2]}...({len(text):,} characters, {digest})...{text[-room // 4 :]}"


def joined(parts: Iterable[Text], separator: Text = ", ") -> list[Text]:
    return [piece for part in parts for piece in (separator, part)][1:]


def linked(text: Text, link: RowLink | None) -> Text:
    return [span._replace(link=link) for span in spans(text)] if link else text


def muted(text: str) -> Span:
    return Span(text, "muted")
