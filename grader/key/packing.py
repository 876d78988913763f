"""Arrays as bytes that compress well, with nothing lost.

The working's numbers mostly change by even steps along a row. Their second differences are therefore small,
and when the bytes of each weight are put together, most are long runs of zeros.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(array: NDArray[Any]) -> bytes:
    if array.itemsize == 1:
        return array.tobytes()
    words = np.ascontiguousarray(array).reshape(-1).view(f"i{array.itemsize}")
    changes = np.diff(words, n=2, prepend=np.zeros(2, words.dtype))
    sign_last = (changes << 1) ^ (changes >> 8 * array.itemsize - 1)
    return sign_last.view(np.uint8).reshape(-1, array.itemsize).T.tobytes()


def unpack(content: bytes, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The array, flat."""
    size, planes = dtype.itemsize, np.frombuffer(content, np.uint8)
    if size == 1:
        return planes.view(dtype)
    sign_last = np.ascontiguousarray(planes.reshape(size, -1).T).reshape(-1).view(f"u{size}")
    changes = (sign_last >> 1) ^ -(sign_last & 1)
    words: NDArray[Any] = changes.cumsum(dtype=changes.dtype).cumsum(dtype=changes.dtype)
    return words.view(dtype)
