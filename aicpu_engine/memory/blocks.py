"""How GE rounds a size up."""

BLOCK = 512
_PAD = 32


def block(size: int) -> int:
    return -(-size // BLOCK) * BLOCK


def padded(size: int) -> int:
    """GetTensorMemorySizeInBytes: what every engine but AICPU asks for."""
    return -(-size // _PAD) * _PAD + _PAD
