"""CSV and TSV files."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import pyarrow as pa

from arrowdiff_connectors.errors import SourceError
from arrowdiff_connectors.formats.csv.escapes import EscapeDoubts as EscapeDoubts
from arrowdiff_connectors.formats.csv.escapes import stages_for
from arrowdiff_connectors.formats.csv.footer import LastLines
from arrowdiff_connectors.formats.csv.inference import CsvInference
from arrowdiff_connectors.formats.csv.records import RecordReader, Records, parse
from arrowdiff_connectors.formats.csv.style import read_style
from arrowdiff_connectors.formats.text.arrays import all_match, null_out
from arrowdiff_connectors.formats.text.arrays import any_match as any_match
from arrowdiff_connectors.formats.text.columns import TextInference as TextInference
from arrowdiff_connectors.formats.text.columns import (
    lookalike_warnings,
    unknown_text_columns,
)
from arrowdiff_connectors.formats.text.header import SAMPLE_ROWS
from arrowdiff_connectors.formats.text.lines import (
    FileInference,
    LineReader,
    Lines,
    LineSource,
    NotOneRowError,
    raw_lines,
)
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
from arrowdiff_connectors.formats.text.spellings import NumberSpelling as NumberSpelling
from arrowdiff_connectors.formats.text.spool import ColumnTexts
from arrowdiff_connectors.formats.text.stream import TextStream
from arrowdiff_connectors.messages import Message, Option
from arrowdiff_connectors.metadata import NUMBER_PATTERN as NUMBER_PATTERN
from arrowdiff_connectors.options import ReadOptions
from arrowdiff_connectors.source import CANCELLED
from arrowdiff_connectors.support.buffers import bytes_and_edges
from arrowdiff_connectors.support.names import name_all


class CsvSource(LineSource):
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
            with closing(_CsvReader(self, options)) as reader:
                for _ in reader.blocks():
                    self.check_cancelled()
                    if reader.stream.line > line + SAMPLE_ROWS:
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

    def line_reader(self) -> "_CsvReader":
        return _CsvReader(self, self.options)

    def _scan(self) -> Parsing:
        with closing(self.line_reader()) as reader, closing(self.ahead(reader.blocks())) as blocks:
            inference = reader.inference()
            for block in blocks:
                inference.add(block)
                yield block
        return reader.finish(inference)


class _CsvReader(LineReader):
    def __init__(self, source: CsvSource, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self._footer = LastLines(options.skip_footer or 0)
        stages = list(stages_for(options))
        if options.skip_footer:
            stages.append(self._footer)
        self.stream = TextStream(source.path, options.encoding, stages)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.style = style = read_style(self.stream, source.path, options)
            on_failure.pop_all()
        self._records = RecordReader(self.stream, style)
        self._first_line, self._last_row = self.stream.line, ""
        self.dialect = (
            style.delimiter,
            style.width,
            tuple(style.names),
            style.quotes,
            style.is_exact,
        )

    def blocks(self) -> Blocks:
        for records in self._records:
            self._note_last_row(records.text)
            yield self._block(records, self._records)

    def lines(self) -> Lines:
        """If each of the first rows is one line, the rest is cut without a look at quotes."""
        for number, records in enumerate(self._records):
            self._note_last_row(records.text)
            yield records.text
            if not number and self._are_plain_lines(records.text):
                break
        for lines in raw_lines(self.stream):
            self._note_last_row(lines)
            yield lines
        # Bare delimiters are a row only if another follows, which a line alone does not show.
        if self._last_row and self._records.is_filler(self._last_row.encode()):
            raise NotOneRowError

    def parse(self, lines: pa.Array) -> Sequence[Block]:
        stream = TextStream.of_text(bytes_and_edges(lines)[0].tobytes())
        reader = RecordReader(stream, replace(self.style, spaced=False))
        (records,) = reader
        if not records.text.equals(lines):
            raise NotOneRowError
        return [self._block(records, reader)]

    def inference(self) -> CsvInference:
        return CsvInference(self.style, self._options)

    def finish(self, inference: FileInference) -> list[SpooledColumn]:
        assert isinstance(inference, CsvInference)
        style, options, columns = self.style, self._options, inference.columns
        settled = inference.settle()
        warnings = [*style.warnings, *inference.doubts.warnings()]
        if options.skip_footer:
            self._source.left_out[:] = [(None, "the footer")]
        like_rows = self._footer.like_rows(style.delimiter, len(style.names))
        warnings += map(footer_like_a_row, like_rows[:1])
        warnings += total_like_a_footer(self._last_row, options)
        warnings += self._records.blank.skipped("blank")
        warnings += self._records.bare.skipped("blank or bare delimiters, after the last row")
        while len(settled) > 1 and columns[len(settled) - 1].is_void:
            settled.pop()
        if len(settled) < len(columns):
            warnings.append("Ignored the delimiters that end every line.")
        unsure = [
            column.name
            for column in columns[: len(settled)]
            if column.is_text and column.has_empty_text
        ]
        if inference.all_quoted and unsure:
            doubt = f"All fields are quoted. An empty one in {name_all('column', unsure)} is text."
            warnings.append(Message(doubt, advice("it is NULL", Option("null_equals_empty", True))))
        warnings += lookalike_warnings(columns) + self._doubt_points(settled)
        self._source.note(warnings + unknown_text_columns(style.names, options))
        return settled

    def close(self) -> None:
        self.stream.close()

    def _block(self, records: Records, reader: RecordReader) -> Block:
        columns = parse(records, self.style)
        texts: ColumnTexts = {
            position: null_out(values, self._options.null_values)
            for position, values in enumerate(columns)
        }
        return Block(len(records.text), texts, records.text, frozenset(reader.quoted_digits))

    def _note_last_row(self, rows: pa.Array) -> None:
        if len(rows):
            self._last_row = rows[-1].as_py()

    def _are_plain_lines(self, rows: pa.Array) -> bool:
        is_whole = self.stream.line - self._first_line == len(rows)
        return is_whole and not self.style.spaced and all_match(rows, r"[^\r\n]*\r?\n")

    def _doubt_points(self, columns: list[SpooledColumn]) -> list[str]:
        """Warn of numbers like 1.234 among semicolons, where the point often groups thousands."""
        names = [
            column.field.name for column in columns if getattr(column.field.type, "scale", 0) == 3
        ]
        is_told = self._options.decimal or self._options.thousands
        if not names or self.style.delimiter != ";" or is_told:
            return []
        doubt = f"The points in {name_all('column', names)} were read as decimal points. "
        ways = Option("thousands", "."), " instead; else confirm with ", Option("decimal", ".")
        return [Message(doubt, "If they group thousands, set ", *ways)]


def _names(options: list[Option]) -> set[str]:
    return {option.name for option in options}
