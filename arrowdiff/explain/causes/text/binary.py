"""Bytes are spelt as base64 or hex, or padded with zero bytes."""

import base64
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa

from arrowdiff.engine.cells import Cells, Values, only_where
from arrowdiff.engine.columns import arrays
from arrowdiff.engine.columns.buffers import Mask, from_bytes
from arrowdiff.explain.step import Step, commonest
from arrowdiff.plan.kinds import NUMBER
from arrowdiff.reports.text.wording import counted

_MOST_SCALE = 76
_WIDEST_PADDING = 1 << 16


@dataclass(frozen=True)
class _Encoded(Step):
    """One side holds bytes or text, and the other their encoding.

    With a `scale` the value is a decimal, and the bytes are its digits as Debezium sends them:
    a signed, big-endian integer.
    """

    #: A value that was not converted is misread by whoever decodes the others.
    is_expectation = True
    least_distinct = 2
    #: What an encoded text looks like.
    pattern: ClassVar[str]
    to: Literal["text", "value"] = "text"
    scale: int | None = None

    def __post_init__(self) -> None:
        if abs(self.scale or 0) > _MOST_SCALE:
            raise ValueError(f"its scale must lie between -{_MOST_SCALE} and {_MOST_SCALE}")

    @staticmethod
    @abstractmethod
    def decode(text: str) -> bytes | None:
        """The bytes of a text that fits `pattern`, or None unless it is how they are written."""

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        for to, cells in (("text", changed.few), ("value", changed.few.reversed())):
            if not cells.right.is_text or cells.right.matches(cls.pattern).mean() < 0.5:
                continue
            if cells.left.kind.family in ("binary", "text", "mixed"):
                pairs = zip(
                    _as_bytes(cells.left), _as_bytes(cls()._decoded(cells.right)), strict=True
                )
                if any(data and data == decoded for data, decoded in pairs):
                    yield cls(to)  # type: ignore[arg-type]
            if np.isnan(cells.left.numbers).all():
                continue
            digits = np.abs(cls(scale=0)._decoded(cells.right).numbers / cells.left.numbers)
            powers = np.log10(digits[np.isfinite(digits) & (digits > 0)])
            scales = np.rint(powers[np.abs(powers - np.rint(powers)) < 1e-9]).tolist()
            for scale in commonest(scales):
                if abs(scale) <= _MOST_SCALE:
                    yield cls(to, int(scale))  # type: ignore[arg-type]

    @property
    def ways(self) -> int:
        return int(self.to == "value")

    def applies(self, left: Values) -> Mask:
        """A text that is no encoding, such as n/a, cannot be decoded and may stay as it is."""
        return left.present if self.to == "text" else self._decoded(left).present

    def predict(self, left: Values, way: int) -> Values:
        return self._decoded(left)

    def holds(self, cells: Cells) -> Mask:
        cells = cells if self.to == "text" else cells.reversed()
        return cells.left.equals(self._decoded(cells.right))

    def _decoded(self, texts: Values) -> Values:
        texts = texts.like(only_where(texts.text, texts.matches(self.pattern)))
        if self.scale is None:
            return _each_as_bytes(texts, lambda data: self.decode(data.decode()))
        return texts.like(texts.mapped(self._number), NUMBER)

    def _number(self, text: str) -> str | None:
        if not (data := self.decode(text)) or len(data) > _MOST_SCALE:
            return None
        digits = int.from_bytes(data, "big", signed=True)
        return f"{Decimal(f'{digits}e{-(self.scale or 0)}'):f}"

    def phrase(self) -> str:
        form = (
            self.kind if self.scale is None else f"{self.kind} of a decimal of scale {self.scale}"
        )
        return f"was written as {form}" if self.to == "text" else f"was read from {form}"


@dataclass(frozen=True)
class Base64(_Encoded):
    kind = "base64"
    pattern = r"\A[\w+/-]*={0,2}\z"

    @staticmethod
    def decode(text: str) -> bytes | None:
        """The alphabet for URLs is read too, and the padding may be left off."""
        bare = text.rstrip("=").replace("-", "+").replace("_", "/")
        if len(bare) % 4 == 1:
            return None
        padded = bare + "=" * (-len(bare) % 4)
        data = base64.b64decode(padded)
        is_well_padded = len(text) in (len(bare), len(padded))
        return data if is_well_padded and base64.b64encode(data).decode() == padded else None


@dataclass(frozen=True)
class Hex(_Encoded):
    kind = "hex"
    pattern = r"\A(0x)?([0-9a-fA-F]{2})*\z"

    @staticmethod
    def decode(text: str) -> bytes | None:
        return bytes.fromhex(text.removeprefix("0x"))


@dataclass(frozen=True)
class ZeroPadding(Step):
    """With a `width`, zero bytes fill it, as in BINARY(16). Without one, they were taken off."""

    kind = "zero_padding"
    is_expectation = False
    least_distinct = 2
    width: int | None = None

    def __post_init__(self) -> None:
        if self.width is not None and not 0 < self.width <= _WIDEST_PADDING:
            raise ValueError(f"its width must lie between 1 and {_WIDEST_PADDING}")

    @classmethod
    def guess(cls, changed: Cells) -> Iterator[Self]:
        if not {changed.left.kind.family, changed.right.kind.family} <= {"binary", "text"}:
            return
        left, right = (
            filter(None, _as_bytes(side)) for side in (changed.few.left, changed.few.right)
        )
        widths = commonest(len(data) for data in right if data.endswith(b"\0"))
        yield from (cls(width) for width in widths if width <= _WIDEST_PADDING)
        if any(data.endswith(b"\0") for data in left):
            yield cls()

    def predict(self, left: Values, way: int) -> Values:
        if self.width is None:
            return _each_as_bytes(left, lambda data: data.rstrip(b"\0"))
        return _each_as_bytes(left, lambda data: data.ljust(self.width or 0, b"\0"))

    def phrase(self) -> str:
        if self.width is None:
            return "lost its trailing zero bytes"
        return f"was padded with zero bytes to {counted(self.width, 'byte')}"


def _as_bytes(values: Values) -> list[bytes | None]:
    array = arrays.decoded(values.array) if values.kind.family == "binary" else values.text
    return list(array.cast(pa.large_binary()).to_pylist())


def _each_as_bytes(values: Values, change: Callable[[bytes], bytes | None]) -> Values:
    changed = [None if data is None else change(data) for data in _as_bytes(values)]
    is_there = np.array([data is not None for data in changed], bool)
    return values.like(only_where(from_bytes([data or b"" for data in changed]), is_there))
