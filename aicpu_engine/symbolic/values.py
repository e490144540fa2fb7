"""What is known of one tensor, and the vocabulary in which rules ask for it."""

from collections.abc import Sequence
from functools import reduce
from math import ceil
from typing import Any, NamedTuple

import msgspec

from aicpu_engine.descriptors import MAX_CONSTANT
from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.symbolic import dims as symbolic
from aicpu_engine.symbolic.dims import Dim, Poly, found_at_run_time, is_dim
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.requirements import demand
from aicpu_engine.symbolic.scalars import Real
from aicpu_engine.text import quoted

Shape = tuple[Dim, ...]

_MAX_UNKNOWN_PARAMETERS = 1024
MAX_CASES = 16
_NO_LIMIT = 2**31 - 1  # a limit this high comes from a dtype, not from the model


class Contents(NamedTuple):
    """The tensors in a TensorList or a TensorArray."""

    length: Dim
    item: "Value | None"  # what holds of each; None if nothing is written yet
    is_ragged: bool = False  # they may differ in the dims that vary

    def joined(self, other: "Contents") -> "Contents":
        a, b = self.item or other.item, other.item or self.item
        is_ragged = self.is_ragged or other.is_ragged or a != b
        return Contents(symbolic.either(self.length, other.length), a and b and join(a, b), is_ragged)


class Case(NamedTuple):
    """One of the shapes that a tensor of unknown rank can have."""

    value: "Value"
    is_one: frozenset[tuple[Dim, bool]] = frozenset()  # the dims that are 1 in this case, and those that are not


class Value(msgspec.Struct, frozen=True, cache_hash=True):
    """A tensor's dtype and dims, each a number or a dim that varies. `dims` is None where the rank is unknown.

    A sequence is held as a stack of its largest tensor, with the length as dim 0.
    """

    dtype: ElementType
    dims: Shape | None
    data: tuple[Any, ...] | None = None  # the elements of a small tensor: numbers, dims, or None where unknown
    max_elements: "Dim | None" = None  # where the dims do not give the best limit
    is_sequence: bool = False
    layout: str | None = None  # GE's format of an input, such as "NCHW"
    contents: Contents | None = None  # of the list that this tensor is the handle of
    limits: Real | None = None  # an interval that holds every element, where `data` does not give them all
    external_name: str = ""  # of a small constant whose elements lie in an external data file
    cases: tuple[Case, ...] = ()  # it is one of these. The other fields hold for all of them

    @property
    def shape(self) -> Shape:
        """The dims. If the rank is unknown the rule ends here, and the engine reports why its outputs are open."""
        if self.dims is None:
            raise ShapeUnknownError("has an input of unknown rank")
        return self.dims

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def elements(self) -> Dim:
        """The number of elements, or a limit on it if `max_elements` is set."""
        return symbolic.product(self.shape) if self.max_elements is None else self.max_elements

    @property
    def may_be_empty(self) -> bool:
        """An empty tensor can have dims of any length, so its number of elements limits none of them."""
        if self.max_elements is not None and symbolic.low(self.max_elements) > 0:
            return False
        return self.dims is None or any(symbolic.low(dim) <= 0 for dim in self.dims)

    @property
    def is_constant(self) -> bool:
        return self.data is not None and all(isinstance(item, int | float) for item in self.data)

    @property
    def ceiling(self) -> "Dim | None":
        """A limit on the elements that are not known, if there is one."""
        if self.limits is None or self.limits.high >= _NO_LIMIT:
            return None
        top = ceil(max(self.limits.high, -_NO_LIMIT))
        return symbolic.between(min(top, 0), top, self.limits.operands)

    def replace(self, **changes: Any) -> "Value":
        return msgspec.structs.replace(self, **changes)

    def shaped(self, *dims: Dim) -> "Value":
        """Return a tensor of this dtype with other dims."""
        return Value(self.dtype, dims)

    def like(self, dtype: ElementType | None = None) -> "Value":
        """Return a tensor of the same shape, whose elements are not known. The rank need not be known."""
        return Value(dtype or self.dtype, self.dims, None, self.max_elements)

    def of_unknown_rank(self, max_elements: Dim) -> "Value":
        return Value(self.dtype, None, None, max_elements)

    def with_rank(self, rank: int, *, or_more: bool = False) -> Shape:
        """Return the dims, after checking the rank. A tensor of unknown rank is taken to have the one required."""
        if self.dims is None and not or_more:
            limit = self.elements
            return tuple(
                symbolic.between(0, float("inf") if rank > 1 else symbolic.high(limit), [limit]) for _ in range(rank)
            )
        if self.rank < rank or (self.rank > rank and not or_more):
            raise CannotRunError(f"expected rank {rank}{' or more' * or_more}, found rank {self.rank}", self)
        return self.shape

    def numbers(self) -> list[Any]:
        """Return the elements of a parameter: numbers, dims that vary, and None for those that are not known."""
        if self.data is not None:
            return list(self.data)
        count = symbolic.product(self.shape)
        if not isinstance(count, int) or count > _MAX_UNKNOWN_PARAMETERS:
            raise ShapeUnknownError("has a parameter whose length is not known")
        return [None] * count

    def number(self) -> Any:
        """Return the one element of a parameter, or None if it is not known."""
        count = None if self.dims is None else symbolic.product(self.dims)
        if isinstance(count, int) and count != 1:
            raise CannotRunError(f"expected one element, found {count}", self)
        return self.data[0] if self.data else None

    def integers(self) -> list[int]:
        """Return the elements of a parameter that must be a constant for the outputs' shapes to be known."""
        items = self.numbers()
        if any(isinstance(item, float) for item in items):
            raise CannotRunError(f"expected integers, found {quoted(items)}", self)
        if not all(isinstance(item, int) for item in items):
            raise ShapeUnknownError("has a parameter that is not a constant")
        return items

    def integer(self) -> int:
        item = self.as_dim()
        if not isinstance(item, int):
            raise ShapeUnknownError("has a parameter that is not a constant")
        return item

    def as_dim(self) -> "Dim | None":
        """Return the one integer of a parameter, which may vary; None if it is not known."""
        item = self.number()
        if isinstance(item, float):
            raise CannotRunError(f"expected one integer, found {quoted(item)}", self)
        return item if is_dim(item) else None

    def as_axis_of(self, tensor: "Value") -> int:
        return checked_axis(self.integer(), tensor.rank, self)

    def as_shape(self) -> Shape:
        """Return the elements as dims. One that is not known has no bound but the ceiling."""
        return to_shape(self.numbers(), self, self.ceiling)


def checked_axis(axis: int, rank: int, culprit: object = None) -> int:
    """Return an axis that may count from the end as one that counts from the start."""
    if not -rank <= axis < rank:
        raise CannotRunError(f"there is no axis {axis} in a tensor of rank {rank}", culprit)
    return axis % rank


def to_shape(items: Sequence[Any], culprit: object = None, ceiling: "Dim | None" = None) -> Shape:
    for item in items:
        if isinstance(item, float) or (is_dim(item) and symbolic.high(item) < 0):
            raise CannotRunError(f"a dim is a whole number, 0 or more, but one would be {item!r}", culprit)
        if isinstance(item, Poly) and item.low < 0:
            demand(item, "is at least", 0, "no dim may be negative")
    return tuple(symbolic.maximum(item, 0) if is_dim(item) else found_at_run_time(0, ceiling) for item in items)


def is_small(dims: Sequence[Dim] | None) -> bool:
    """Whether a tensor is static, and small enough for its elements to be followed."""
    count = 1
    for dim in dims or ():
        if not isinstance(dim, int) or not 0 <= dim <= MAX_CONSTANT:
            return False
        count *= dim
    return dims is not None and count <= MAX_CONSTANT


def join(a: Value, b: Value) -> Value:
    """Return what holds of a tensor that is one or the other."""
    if a == b:
        return a
    if a.cases or b.cases or (a.dims is not None and b.dims is not None and len(a.dims) != len(b.dims)):
        return one_of_cases([Case(a), Case(b)])
    return _hull(a, b)


def one_of_cases(cases: Sequence[Case]) -> Value:
    """As `join`. It keeps the cases where they differ in rank, or are the shapes of tensors that do."""
    conditions: dict[Value, frozenset[tuple[Dim, bool]]] = {}
    for case in cases:
        for value, is_one in case.value.cases or [Case(case.value)]:
            conditions[value] = conditions.get(value, is_one | case.is_one) & (is_one | case.is_one)
    values = list(conditions)
    whole = reduce(_hull, values)
    if len(values) > MAX_CASES or any(value.dims is None or value.is_sequence or value.contents for value in values):
        return whole
    if whole.dims is None and not any(value.may_be_empty for value in values):
        whole = whole.replace(max_elements=reduce(symbolic.maximum, (value.elements for value in values)))
    are_kept = whole.dims is None or (len(values) > 1 and all(value.data is not None for value in values))
    return whole.replace(cases=tuple(Case(*item) for item in conditions.items())) if are_kept else whole


def _hull(a: Value, b: Value) -> Value:
    if a.contents and b.contents and a.dims == b.dims:
        return a.replace(contents=a.contents.joined(b.contents), limits=None)
    dtype = b.dtype if a.dtype is DataType.DT_UNDEFINED else a.dtype
    if a.is_sequence and a.dims and b.dims:  # an empty sequence has no say in the shape of the tensors
        a, b = (x.replace(dims=(0, *y.shape[1:])) if x.dims == (0,) else x for x, y in ((a, b), (b, a)))
    if a.dims is None or b.dims is None or len(a.dims) != len(b.dims):
        return Value(dtype, None, None, symbolic.either(a.elements, b.elements), a.is_sequence)
    if a.dims == b.dims and a.data and b.data and all(map(is_dim, a.data + b.data)) and dtype is not DataType.DT_BOOL:
        return a.replace(data=tuple(map(symbolic.either, a.data, b.data)))
    differing = sum(x != y for x, y in zip(a.dims, b.dims, strict=True))
    limit = symbolic.either(a.elements, b.elements) if differing > 1 else None
    return Value(dtype, tuple(map(symbolic.either, a.dims, b.dims)), None, limit, a.is_sequence)
