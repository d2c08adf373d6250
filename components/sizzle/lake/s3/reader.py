"""A seekable stream over ranged requests."""

import io
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

BLOCK_BYTES = 1 << 13
MAX_BLOCKS_AHEAD = 512
MAX_BLOCKS_HELD = 4096
MAX_BLOCKS_SKIPPED = 16  # Reading that jumps no further still counts as in order.


class RangedReader(io.RawIOBase):
    """Reads ahead only as far as the reading so far has been in order, so probing is cheap and streaming is quick.

    Recent blocks are kept, since a demuxer steps back and forth between its tracks.
    """

    def __init__(self, fetch: Callable[[int, int], bytes], size_bytes: int) -> None:
        self._fetch, self._size_bytes = fetch, size_bytes
        self._position = 0
        self._blocks: OrderedDict[int, bytes] = OrderedDict()
        self._next_block, self._blocks_in_order = 0, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size_bytes)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size_bytes:
            return 0
        block, offset = divmod(self._position, BLOCK_BYTES)
        if block not in self._blocks:
            self._load(block, wanted=-(-(offset + len(buffer)) // BLOCK_BYTES))
        self._blocks.move_to_end(block)
        data = self._blocks[block][offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _load(self, first: int, wanted: int) -> None:
        if not 0 <= first - self._next_block <= MAX_BLOCKS_SKIPPED:
            self._blocks_in_order = 0
        most = min(max(wanted, self._blocks_in_order // 4), MAX_BLOCKS_AHEAD)
        count = next((ahead for ahead in range(1, most) if first + ahead in self._blocks), most)
        data = self._fetch(first * BLOCK_BYTES, min((first + count) * BLOCK_BYTES, self._size_bytes))
        for index in range(count):
            self._blocks[first + index] = data[index * BLOCK_BYTES : (index + 1) * BLOCK_BYTES]
        while len(self._blocks) > MAX_BLOCKS_HELD:
            self._blocks.popitem(last=False)
        self._next_block, self._blocks_in_order = first + count, self._blocks_in_order + count
