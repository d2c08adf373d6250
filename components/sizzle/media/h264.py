"""Reading from the headers of H.264 packets which frames they refer to (ITU-T H.264, section 7.3)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

# An anchor is an I-frame, or a P-frame that refers to the last anchor alone. A frame `between` is a B-frame that refers
# to nothing beyond the two anchors around it. Whatever is not surely one of these is `other`.
Role = Literal["anchor", "between", "other"]
_SLICE, _IDR_SLICE, _SEQUENCE, _PICTURE = 1, 5, 7, 8  # Kinds of unit.
_P, _B, _I = 0, 1, 2  # Kinds of slice.
_PLAIN_PROFILES = (66, 77, 88)
_HEADER_BYTES = 32  # All that is read of a unit lies within these.


class _UnknownError(Exception):
    """The header is damaged, or uses a feature that is not read here."""


def _require(condition: object) -> None:
    if not condition:
        raise _UnknownError


class _Bits:
    def __init__(self, payload: bytes) -> None:
        payload = payload.replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(payload), 8 * len(payload)

    def fixed(self, count: int) -> int:
        _require(count <= self._left)
        self._left -= count
        field, self._value = divmod(self._value, 1 << self._left)
        return field

    def golomb(self) -> int:
        return self.fixed(2 * (self._left - self._value.bit_length()) + 1) - 1


@dataclass(frozen=True)
class _Sequence:
    frame_number_bits: int
    order_bits: int


@dataclass(frozen=True)
class _Picture:
    sequence: int
    has_bottom_order: bool
    later_references: int  # Of a B-frame, unless its header says otherwise.


class Roles:
    """Give it all of a stream's packets, in order."""

    def __init__(self, extradata: bytes) -> None:
        self._sequences: dict[int, _Sequence] = {}
        self._pictures: dict[int, _Picture] = {}
        self._anchor_number: int | None = None
        # In MP4 and Matroska, each unit follows its length. Elsewhere it follows a start code.
        self._length_bytes = (extradata[4] & 3) + 1 if len(extradata) > 6 and extradata[0] == 1 else 0
        self._role_of(_listed_units(extradata) if self._length_bytes else self._units(extradata))

    def of(self, packet: bytes) -> Role:
        return self._role_of(self._units(packet))

    def _units(self, packet: bytes) -> Iterator[bytes]:
        if not self._length_bytes:
            yield from (unit[:_HEADER_BYTES] for unit in packet.split(b"\0\0\1")[1:])
            return
        end = 0
        while (start := end + self._length_bytes) < len(packet):
            end = start + int.from_bytes(packet[end:start])
            _require(end <= len(packet))
            yield packet[start : min(end, start + _HEADER_BYTES)]

    def _role_of(self, units: Iterator[bytes]) -> Role:
        slices, has_parameters = set[tuple[Role, int]](), False
        try:
            for unit in filter(None, units):
                kind, bits = unit[0] & 31, _Bits(unit[1:])
                if kind in (_SLICE, _IDR_SLICE):
                    slices.add(self._read_slice(bits, is_idr=kind == _IDR_SLICE, is_reference=unit[0] > 31))
                elif kind in (_SEQUENCE, _PICTURE):
                    has_parameters = True
                    (self._read_sequence if kind == _SEQUENCE else self._read_picture)(bits)
            _require(len(slices) == 1)
        except (_UnknownError, KeyError):
            return "other"
        ((role, number),) = slices
        if role == "anchor":
            self._anchor_number = number
        return "other" if role == "between" and has_parameters else role

    def _read_sequence(self, bits: _Bits) -> None:
        profile, _, name = bits.fixed(8), bits.fixed(16), bits.golomb()
        self._sequences.pop(name, None)
        if profile not in _PLAIN_PROFILES:
            _require(bits.golomb() < 3)  # Not 4:4:4,
            bits.golomb(), bits.golomb(), bits.fixed(1)
            _require(not bits.fixed(1))  # and no scaling lists.
        frame_number_bits = bits.golomb() + 4
        _require(bits.golomb() == 0)  # Each frame states its place on screen.
        order_bits = bits.golomb() + 4
        bits.golomb(), bits.fixed(1), bits.golomb(), bits.golomb()
        _require(bits.fixed(1))  # It is not interlaced.
        self._sequences[name] = _Sequence(frame_number_bits, order_bits)

    def _read_picture(self, bits: _Bits) -> None:
        name, sequence, _, has_bottom_order = bits.golomb(), bits.golomb(), bits.fixed(1), bits.fixed(1)
        self._pictures.pop(name, None)
        _require(bits.golomb() == 0 and bits.golomb() == 0)  # One slice group, and one earlier reference as a rule.
        later_references = bits.golomb() + 1
        bits.fixed(3), bits.golomb(), bits.golomb(), bits.golomb(), bits.fixed(2)
        _require(not bits.fixed(1))  # No redundant pictures.
        self._pictures[name] = _Picture(sequence, bool(has_bottom_order), later_references)

    def _read_slice(self, bits: _Bits, *, is_idr: bool, is_reference: bool) -> tuple[Role, int]:
        """With its frame's number."""
        _, kind, picture = bits.golomb(), bits.golomb() % 5, self._pictures[bits.golomb()]
        sequence = self._sequences[picture.sequence]
        number, later_references = bits.fixed(sequence.frame_number_bits), picture.later_references
        _require(kind == _B or (kind in (_P, _I) and is_reference))
        if is_idr or kind == _I:
            return "anchor", number
        bits.fixed(sequence.order_bits)
        if picture.has_bottom_order:
            bits.golomb()
        bits.fixed(kind == _B)
        if bits.fixed(1):  # It has its own numbers of references.
            _require(bits.golomb() == 0)
            later_references = bits.golomb() + 1 if kind == _B else 0
        if kind == _B:  # In their usual order, the references are the nearest frames on each side.
            _require(later_references <= 2 and not bits.fixed(2))
            _require(not is_reference or self._is_anchor(number - 1, sequence))  # One reference to a run.
            return "between", number
        frames_back = 1
        if bits.fixed(1):  # It names its reference.
            _require(bits.golomb() == 0)
            frames_back += bits.golomb()
        _require(self._is_anchor(number - frames_back, sequence))
        return "anchor", number

    def _is_anchor(self, number: int, sequence: _Sequence) -> bool:
        return number % (1 << sequence.frame_number_bits) == self._anchor_number


def _listed_units(record: bytes) -> Iterator[bytes]:
    """The sequence and picture parameter sets of an `avcC` record (ISO/IEC 14496-15)."""
    end = 5
    for count_mask in (31, 255):
        count, end = int.from_bytes(record[end : end + 1]) & count_mask, end + 1
        for _ in range(count):
            start = end + 2
            end = start + int.from_bytes(record[end:start])
            yield record[start:end]
