"""One instance for each op type, made on first use."""

import threading
from collections.abc import Callable

from aicpu_engine.errors import AicpuError, ErrorCode


class Instances:
    """No lock is held while a creator runs, so it may call back into the registry, from any thread."""

    def __init__(self) -> None:
        self.made: dict[str, object] = {}
        self._changed = threading.Condition()
        self._makers: dict[str, int] = {}  # the thread that is making each type
        self._awaited: dict[int, str] = {}  # the type that each thread waits for

    def get(self, op_type: str, creator: Callable[[], object]) -> object:
        me = threading.get_ident()
        with self._changed:
            while op_type in self._makers:
                if self._depends_on(op_type, me):
                    raise AicpuError(
                        ErrorCode.PLUGIN_FAILED, f"the creator of {op_type} needs the instance that it is making"
                    )
                self._awaited[me] = op_type
                self._changed.wait()
                del self._awaited[me]
            if op_type in self.made:
                return self.made[op_type]
            self._makers[op_type] = me
        try:
            instance = self.made[op_type] = creator()
            return instance
        finally:
            with self._changed:
                del self._makers[op_type]
                self._changed.notify_all()

    def _depends_on(self, op_type: str, thread: int) -> bool:
        maker = self._makers.get(op_type)
        while maker is not None and maker != thread:
            maker = self._makers.get(self._awaited[maker]) if maker in self._awaited else None
        return maker == thread
