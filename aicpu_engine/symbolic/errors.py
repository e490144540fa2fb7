"""The two ways in which a rule can fail to give a shape."""


class CannotRunError(Exception):
    """The op cannot run, whatever values its dims take.

    `culprit` is the input (a Value) or the name of the attr that is at fault, if one is.
    """

    def __init__(self, reason: str, culprit: object = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.culprit = culprit


class ShapeUnknownError(Exception):
    """The op may run, but its outputs' shapes cannot be told. `reason` continues the words "The op ..."."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
