"""What every reader is given besides its file."""

from collections.abc import Callable

from aicpu_engine.limits import Limits

Progress = Callable[[float], None]  # called with the share of the work that is done


class Reading:
    def __init__(self, limits: Limits, progress: Progress | None = None) -> None:
        self.limits = limits
        self.progress = progress or (lambda share: None)
        self._ops = 0

    def count_op(self) -> None:
        self._ops += 1
        if self._ops > self.limits.max_ops:
            raise self.limits.exceeded("max_ops", "the number of ops")
