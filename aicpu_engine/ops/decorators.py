"""`register_op` and `register_kernel`."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from aicpu_engine.arguments import conformed, names_wrong_types
from aicpu_engine.dtypes import parse_dtype
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.ops.declarations import (
    Creator,
    DeleteInput,
    DynamicPort,
    Framework,
    Implementation,
    ImplyType,
    MoveInput,
    Part,
    Registration,
    Signature,
    choice,
    pair_sets,
    port_sets,
)
from aicpu_engine.ops.registry import Registry, contents_of, global_registry, guard
from aicpu_engine.ops.registry_contents import Declared
from aicpu_engine.ops.rule_holders import PluginRule
from aicpu_engine.text import quoted

C = TypeVar("C", bound=Creator)
F = TypeVar("F", bound=Callable[..., Any])


@names_wrong_types
def register_op(
    op_type: str,
    *,
    origin_types: str | Iterable[str] = (),
    framework: Framework | None = None,
    imply_type: ImplyType = "builtin",
    shape_type: int | None = None,
    input_dtypes: Sequence[Any] = (),
    output_dtypes: Sequence[Any] = (),
    input_formats: Sequence[Any] = (),
    output_formats: Sequence[Any] = (),
    input_changes: Sequence[MoveInput | DeleteInput] = (),
    weight_formats: str | Iterable[str] = (),
    input_limits: Sequence[Sequence[tuple[Any, str]] | None] = (),
    output_limits: Sequence[Sequence[tuple[Any, str]] | None] = (),
    dynamic_input: Sequence[Any] | None = None,
    dynamic_output: Sequence[Any] | None = None,
    registry: Registry | None = None,
) -> Callable[[C], C]:
    """Register a class, or any function with no arguments, as the creator of an op type's rules.

    Its methods are all optional: `parse`, `expand`, `infer`, `update` and `workspace`; see docs/plugins.md.
    The first registration of a type stays, and a later one issues a UserWarning.
    """
    if shape_type not in (None, 1, 2, 3, 4):
        raise AicpuError(ErrorCode.INVALID_VALUE, f"shape_type is 1, 2, 3 or 4, not {quoted(shape_type)}")
    for change in input_changes:
        if not isinstance(change, DeleteInput):
            choice("the part of a MoveInput", getattr(change, "part", change), Part)
    facts = (
        (origin_types,) if isinstance(origin_types, str) else tuple(origin_types),
        framework and choice("framework", str(framework).lower(), Framework),
        choice("imply_type", str(imply_type).lower(), ImplyType),
        shape_type,
        port_sets(input_dtypes, parse_dtype),
        port_sets(output_dtypes, parse_dtype),
        port_sets(input_formats, str.upper),
        port_sets(output_formats, str.upper),
        tuple(input_changes),
        frozenset(
            str(name).upper() for name in ([weight_formats] if isinstance(weight_formats, str) else weight_formats)
        ),
        pair_sets(input_limits),
        pair_sets(output_limits),
        _dynamic_port("dynamic_input", dynamic_input),
        _dynamic_port("dynamic_output", dynamic_output),
    )
    return _decorator(op_type, lambda creator: Registration(op_type, creator, *facts), registry)


def _dynamic_port(keyword: str, given: Sequence[Any] | None) -> DynamicPort | None:
    match given:
        case None:
            return None
        case [str(port), str(attr), *rest] if rest in ([], [False], [True]):
            return DynamicPort(port, attr, any(rest))
    reason = f'{keyword} is a port and the attr that counts it, as in ("x", "N"), not {quoted(given)}'
    raise AicpuError(ErrorCode.INVALID_VALUE, reason)


def rule(op_type: str, *, outputs: str = "y", **registration: Any) -> Callable[[F], F]:
    """Register a function from symbolic inputs and attrs to symbolic outputs as an op type's shape rule.

    Its positional parameters are the inputs, each a `Value`, and its keyword-only ones are the attrs. `outputs` names
    the outputs, with blanks between them. The other keywords are those of `register_op`; see docs/plugins.md.
    """
    conformed(outputs, str, "outputs")
    register = register_op(op_type, **registration)

    def decorate(function: F) -> F:
        register(lambda: PluginRule(function, outputs, registration.get("shape_type")))
        return function

    return decorate


def register_kernel(op_type: str, signature: Signature, *, registry: Registry | None = None) -> Callable[[C], C]:
    """Register one implementation of an op. Its `infer`, `update` and `workspace` stand in for the op's own."""
    if not isinstance(signature, Signature):
        raise AicpuError(ErrorCode.INVALID_VALUE, f"expected a Signature, found {quoted(signature)}", ("signature",))
    return _decorator(op_type, lambda creator: Implementation(op_type, signature, creator), registry)


def _decorator(op_type: str, declare: Callable[[Creator], Declared], registry: Registry | None) -> Callable[[C], C]:
    if not isinstance(op_type, str) or not op_type:
        raise AicpuError(ErrorCode.INVALID_VALUE, 'give the op\'s type first, as in @register_op("MyOp")')
    conformed(registry or None, Registry | None, "registry")

    def decorate(creator: C) -> C:
        if not callable(creator):
            raise AicpuError(ErrorCode.INVALID_VALUE, f"the creator of {op_type} must be a class or a function")
        if registry is None and guard.collected is not None:
            guard.collected.append(declare(creator))
        elif clash := contents_of(registry or global_registry).add(declare(creator)):
            warnings.warn(clash, UserWarning, stacklevel=2)
        return creator

    return decorate
