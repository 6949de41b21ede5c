"""From the user's symbols to the small integers that the kernels read."""

from array import array
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from itertools import chain, islice
from typing import Any

import numpy as np

from chordpath.files import InputError
from chordpath.oom.kernels import CUT, GAP, START, UNKNOWN

MAX_SYMBOLS = 5000
CHUNK = 1 << 18


class Marker(Enum):
    END = "END"

    def __repr__(self) -> str:
        return self.value

    __str__ = __repr__


END = Marker.END  # The last symbol of a model of whole strings: the string stops.


@dataclass(frozen=True, eq=False)
class Coded:
    """Sequences end to end, each behind a START."""

    codes: np.ndarray  # int16: an index into `symbols`, or one of the codes above.
    symbols: tuple

    def chunks(self) -> Iterator[np.ndarray]:
        return (self.codes[i : i + CHUNK] for i in range(0, len(self.codes), CHUNK))

    def counts(self) -> np.ndarray:
        """How often each symbol occurs."""
        size = len(self.symbols) - CUT
        return np.sum([np.bincount(chunk - CUT, minlength=size) for chunk in self.chunks()], axis=0)[-CUT:]

    def excerpt(self, length: int) -> Coded:
        """About `length` codes, in stretches spread evenly over the whole."""
        if len(self.codes) <= length:
            return self
        starts = np.linspace(0, len(self.codes) - length // 50, 50).astype(int)
        return self._joined(self.codes[start : start + length // 50] for start in starts)

    def split(self) -> tuple[Coded, Coded]:
        """Seven eighths to learn from and an eighth to judge by, interleaved in case the source drifts."""
        count = 8 * min(max(len(self.codes) // 2000, 1), 8)
        edges, starts = np.linspace(0, len(self.codes), count + 1), np.flatnonzero(self.codes == START)
        # A sequence tends to repeat itself, so it is not divided if there are enough.
        if len(starts) >= 16 and np.diff(starts, append=len(self.codes)).max() < len(self.codes) / 8:
            edges = starts[np.linspace(0, len(starts) - 1, min(count, len(starts) // 8 * 8) + 1).astype(int)]
        parts = np.split(self.codes, edges[1:-1].astype(int))
        cycles = [parts[i : i + 8] for i in range(0, len(parts), 8)]
        return self._joined(np.concatenate(c[:7]) for c in cycles), self._joined(c[7] for c in cycles)

    def _joined(self, stretches: Iterable[np.ndarray]) -> Coded:
        return Coded(np.concatenate([behind_cut(part) for part in stretches]), self.symbols)


def behind_cut(codes: np.ndarray) -> np.ndarray:
    return np.concatenate([np.array([CUT], np.int16), codes])


class Encoder(dict):
    """Maps symbols to codes. Without an alphabet it collects one."""

    def __init__(self, symbols: Sequence[Hashable] | None = None) -> None:
        self.growing = symbols is None
        self.symbols = [] if symbols is None else list(symbols)
        super().__init__((symbol, code) for code, symbol in enumerate(self.symbols))

    def __missing__(self, symbol: Hashable) -> int:
        if symbol is None or symbol != symbol:
            return GAP
        if not self.growing:
            return UNKNOWN
        if len(self.symbols) == MAX_SYMBOLS:
            raise InputError(f"more than {MAX_SYMBOLS:,} different symbols: merge rare ones, or bin numbers")
        self[symbol] = len(self.symbols)
        self.symbols.append(symbol.item() if isinstance(symbol, np.generic) else symbol)
        return self[symbol]

    def codes(self, chunk: Any) -> np.ndarray:
        if isinstance(chunk, str) and chunk:
            return self._by_table(np.frombuffer(chunk.encode("utf-32-le", "surrogatepass"), np.int32), chr)
        if isinstance(chunk, np.ndarray):
            if chunk.dtype.kind in "iu" and chunk.size and chunk.min() >= 0 and chunk.max() < CHUNK:
                return self._by_table(chunk, int)
            chunk = chunk.tolist()
        try:
            return np.fromiter(map(self.__getitem__, chunk), np.int16, len(chunk))
        except TypeError as error:
            raise InputError(f"a symbol must be hashable ({error})") from error

    def _by_table(self, numbers: np.ndarray, symbol: Any) -> np.ndarray:
        numbers = numbers.astype(np.intp, copy=False)
        table = np.zeros(numbers.max() + 1, np.int16)
        few = not self.growing and len(table) <= 256  # Then looking them all up beats counting.
        for number in range(len(table)) if few else np.flatnonzero(np.bincount(numbers)).tolist():
            table[number] = self[symbol(number)]
        return table.take(numbers)


def encode(data: Any, symbols: Sequence[Hashable] | None = None) -> Coded:
    """Code one sequence, or an iterable of lists or arrays that are a sequence each."""
    if isinstance(data, Coded):
        if symbols is None or tuple(symbols) == data.symbols:
            return data
        return _recoded(Coded(data.codes.copy(), data.symbols), tuple(symbols))
    encoder = Encoder(symbols)

    def codes() -> Iterator[np.ndarray]:
        for sequence in _sequences(data):
            yield np.array([START], np.int16)
            yield from map(encoder.codes, _chunks(sequence))

    return collect(codes(), encoder)


def encode_strings(strings: Any, symbols: Sequence[Hashable] | None = None) -> Coded:
    """Code an iterable of whole strings, each followed by END, which becomes the last symbol."""
    if isinstance(strings, Coded):
        return encode(strings, symbols)
    if isinstance(strings, str) or not isinstance(strings, Iterable):
        raise InputError(f"expected a list of whole strings, not {strings!r:.40}")
    encoder, start = (
        Encoder(None if symbols is None else [each for each in symbols if each is not END]),
        object(),
    )
    encoder.update({END: CUT, start: START})

    def parts() -> Iterator[Iterable]:
        for string in strings:
            if not isinstance(string, Iterable):
                raise InputError(f"expected each whole string to be text or a list, not {string!r}")
            yield string.tolist() if isinstance(string, np.ndarray) else string
            yield END, start

    coded = collect(map(encoder.codes, _chunks(chain.from_iterable(parts()))), encoder)
    coded.codes[coded.codes == CUT] = len(coded.symbols)
    return Coded(coded.codes, (*coded.symbols, END))


def collect(chunks: Iterable[np.ndarray], encoder: Encoder) -> Coded:
    """Gather chunks of codes, two bytes a symbol, without empty sequences. A collected alphabet is sorted."""
    codes = array("h", [START])
    for chunk in chunks:
        if len(chunk) > 1 and chunk.min() == START:
            chunk = chunk[(chunk != START) | (np.insert(chunk[:-1], 0, codes[-1]) != START)]
        if len(chunk) > 1 or chunk.tolist() != [START] or codes[-1] != START:
            codes.frombytes(chunk.tobytes())
    if len(codes) > 1 and codes[-1] == START:
        codes.pop()
    coded = Coded(np.frombuffer(codes, np.int16), tuple(encoder.symbols))
    if encoder.growing:
        with suppress(TypeError):  # Symbols without an order stay as they came.
            return _recoded(coded, tuple(sorted(coded.symbols)))
    return coded


def _recoded(coded: Coded, symbols: tuple) -> Coded:
    table = np.append(Encoder(symbols).codes(coded.symbols), np.arange(CUT, 0)).astype(np.int16)
    for chunk in coded.chunks():
        chunk[:] = table[chunk]
    return Coded(coded.codes, symbols)


def _sequences(data: Any) -> Iterable:
    if hasattr(data, "__array__"):
        data = np.asarray(data)
        if data.ndim == 2:  # A single column is one sequence, as hmmlearn has it.
            return data.T if data.shape[1] == 1 else data
    if not isinstance(data, Iterable):
        raise InputError(f"expected a sequence of symbols, not {data!r}")
    items = iter(data)
    head = list(islice(items, 1))
    whole = chain(head, items) if items is data else data
    several = head and isinstance(head[0], Iterable) and not isinstance(head[0], Hashable | set)
    return whole if several else [whole]


def _chunks(sequence: Any) -> Iterator:
    if hasattr(sequence, "__array__"):
        sequence = np.ravel(sequence)
    if isinstance(sequence, str | np.ndarray):
        return (sequence[i : i + CHUNK] for i in range(0, len(sequence), CHUNK))
    if not isinstance(sequence, Iterable):
        raise InputError(f"expected every item to be a sequence as the first is, not {sequence!r}")
    items = iter(sequence)
    return iter(lambda: list(islice(items, CHUNK)), [])
