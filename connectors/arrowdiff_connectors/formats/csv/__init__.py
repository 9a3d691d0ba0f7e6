"""CSV and TSV files."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.csv.escapes import EscapeDoubts, stages_for
from arrowdiff_connectors.formats.csv.footer import LastLines
from arrowdiff_connectors.formats.csv.records import RecordReader, Records, parse
from arrowdiff_connectors.formats.csv.style import CsvStyle
from arrowdiff_connectors.formats.text.arrays import all_match, any_match, null_out
from arrowdiff_connectors.formats.text.columns import (
    TextInference,
    lookalike_warnings,
    unknown_text_columns,
)
from arrowdiff_connectors.formats.text.header import SAMPLE_ROWS
from arrowdiff_connectors.formats.text.notes import (
    MisreadError,
    Remedy,
    advice,
    footer_like_a_row,
    total_like_a_footer,
)
from arrowdiff_connectors.formats.text.scanned import (
    Block,
    Blocks,
    Parsing,
    ScannedSource,
    SpooledColumn,
)
from arrowdiff_connectors.formats.text.shared_lines import Lines, SharedLines
from arrowdiff_connectors.formats.text.spellings import NumberSpelling
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.metadata import NUMBER_PATTERN
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import CANCELLED
from arrowdiff_connectors.support.names import name_all

_QUOTED = r'"(?:[^"]|"")*"'
_NUMBER = NUMBER_PATTERN.strip("^$")


class CsvSource(ScannedSource):
    """A CSV file. Arrow parses every field as text, and the types are inferred from all values."""

    accepts = ScannedSource.accepts | {
        "delimiter",
        "encoding",
        "skip_rows",
        "skip_footer",
        "escape",
        "header",
        "quotes",
        "text_columns",
    }

    def scan(self) -> Parsing:
        try:
            return (yield from self._scan())
        except MisreadError as fault:
            tried = (advice(*remedy) for remedy in self._working_remedies(fault, self.options))
            raise SourceError(fault.cause, *tried) from None

    def _working_remedies(self, fault: MisreadError, options: ReadOptions) -> Iterator[Remedy]:
        """Try each remedy, and yield those that read well past the fault.

        Where a second fault follows closely, the options that mend it are added.
        """
        given, cases, advised = options.given(), set(), set[Option]()
        for case, *wanted in fault.remedies:
            new = [option for option in wanted if given.get(option.name) != option.value]
            if not new or case in cases or new[0] in advised or given.keys() & _names(new):
                continue
            mended = replace(options, **{option.name: option.value for option in new})  # type: ignore[arg-type]
            try:
                if not self._reads_past(fault.line, mended, "escape" in _names(new)):
                    continue
            except MisreadError as later:
                if later.line <= fault.line + SAMPLE_ROWS:
                    if not (further := next(self._working_remedies(later, mended), None)):
                        continue
                    new += further[1:]
            cases.add(case)
            advised.add(new[0])
            yield case, *new

    def _reads_past(self, line: int, options: ReadOptions, needs_escapes: bool) -> bool:
        """Whether these options read some rows beyond a line. Raises `MisreadError` too."""
        try:
            if needs_escapes and not self._has_backslash(line + SAMPLE_ROWS):
                return False
            with closing(self._stream(options)) as stream:
                reader = RecordReader(stream, self.path, options)
                for _ in _blocks(reader, options):
                    self.check_cancelled()
                    if stream.line > line + SAMPLE_ROWS:
                        break
        except SourceError as error:
            if isinstance(error, MisreadError) or str(error) == CANCELLED:
                raise
            return False
        # A database's delimiter is a tab, under which any text reads as one column.
        return len(reader.style.names) > 1 or not needs_escapes

    def _has_backslash(self, last_line: int) -> bool:
        with closing(TextStream(self.path, self.options.encoding)) as stream:
            while not stream.ended and stream.line <= last_line and b"\\" not in stream.pending:
                self.check_cancelled()
                stream.advance(len(stream.pending))
                stream.fill()
            return b"\\" in stream.pending

    def _stream(self, options: ReadOptions, footer: LastLines | None = None) -> TextStream:
        last = [footer or LastLines(options.skip_footer)] if options.skip_footer else []
        return TextStream(self.path, options.encoding, [*stages_for(options), *last])

    def _scan(self) -> Parsing:
        footer = LastLines(self.options.skip_footer or 0)
        with closing(self._stream(self.options, footer)) as stream:
            reader = RecordReader(stream, self.path, self.options)
            style = reader.style
            inferences = [TextInference(name, self.options) for name in style.names]
            mark = rf"\x{ord(style.delimiter):02x}"
            is_open = style.width > len(style.names) or not style.names[-1]
            row_end = rf"{mark}?[\r\n]+" if is_open else r"[\r\n]+"
            quoted_row = rf"{_QUOTED}(?:{mark}{_QUOTED})*{row_end}"
            field = rf'(?:{_QUOTED}|[^"{mark}][^{mark}]*|)'
            row_with_number = rf"(?s)(?:{field}{mark})*{_NUMBER}(?:{mark}.*|[\r\n]+)"
            has_bare_numbers, last_row = False, ""
            all_quoted = style.quotes and not style.is_exact
            doubts = EscapeDoubts(self.options, style.delimiter)
            by_position = dict(enumerate(inferences))
            with closing(self.ahead(_blocks(reader, self.options, self.left_lines))) as blocks:
                for block in blocks:
                    assert block.lines
                    doubts.add(block.lines.text)
                    if len(block.lines.text):
                        last_row = block.lines.text[-1].as_py()
                    all_quoted = all_quoted and all_match(block.lines.text, quoted_row)
                    yield self.counted(block, by_position)
                    if not (all_quoted or has_bare_numbers) and any(
                        inference.may_be_numbers for inference in inferences
                    ):
                        has_bare_numbers = any_match(block.lines.text, row_with_number)

        # A writer that leaves numbers bare quotes digits because they are text.
        if has_bare_numbers and not NumberSpelling(self.options).is_given:
            for position in reader.quoted_digits.intersection(by_position):
                inferences[position].rule_out_numbers()
        settled = [
            inference.settle(position, empty_is_null=all_quoted)
            for position, inference in enumerate(inferences)
        ]
        warnings = [*style.warnings, *doubts.warnings()]
        if self.options.skip_footer:
            self.left_out[:] = [(None, "the footer")]
        warnings += map(footer_like_a_row, footer.like_rows(style.delimiter, len(style.names))[:1])
        warnings += total_like_a_footer(last_row, self.options)
        warnings += reader.blank.skipped("blank")
        warnings += reader.bare.skipped("blank or bare delimiters, after the last row")
        while len(settled) > 1 and inferences[len(settled) - 1].is_void:
            settled.pop()
        if len(settled) < len(inferences):
            warnings.append("Ignored the delimiters that end every line.")
        unsure = [
            column.name
            for column in inferences[: len(settled)]
            if column.is_text and column.has_empty_text
        ]
        if all_quoted and unsure:
            doubt = f"All fields are quoted. An empty one in {name_all('column', unsure)} is text."
            warnings.append(Message(doubt, advice("it is NULL", Option("null_equals_empty", True))))
        warnings += lookalike_warnings(inferences) + self._doubt_points(settled, style)
        self.note(warnings + unknown_text_columns(style.names, self.options))
        return settled

    def _doubt_points(self, columns: list[SpooledColumn], style: CsvStyle) -> list[str]:
        """Warn of numbers like 1.234 among semicolons, where the point often groups thousands."""
        names = [
            column.field.name for column in columns if getattr(column.field.type, "scale", 0) == 3
        ]
        if not names or style.delimiter != ";" or self.options.decimal or self.options.thousands:
            return []
        doubt = f"The points in {name_all('column', names)} were read as decimal points. "
        ways = Option("thousands", "."), " instead; else confirm with ", Option("decimal", ".")
        return [Message(doubt, "If they group thousands, set ", *ways)]


def _names(options: list[Option]) -> set[str]:
    return {option.name for option in options}


def _blocks(
    reader: RecordReader, options: ReadOptions, left_lines: SharedLines | None = None
) -> Blocks:
    style = reader.style
    dialect = style.delimiter, style.width, len(style.names), style.quotes, style.is_exact
    for records in reader:
        lines = Lines(records.text, dialect)
        if overlap := left_lines.look_up(lines) if left_lines else None:
            records = Records(records.text.take(overlap.own), records.lines[overlap.places < 0])
        columns = (null_out(values, options.null_values) for values in parse(records, style))
        yield Block(len(records.text), dict(enumerate(columns)), lines, overlap)
