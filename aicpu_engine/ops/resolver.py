"""The steps that GE takes before it sizes an op: inference, the choice of a kernel, the unknown-shape attrs."""

from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc, parse_dims, unchecked
from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer
from aicpu_engine.ir.model import Resolution
from aicpu_engine.kernels.engines import TF
from aicpu_engine.kernels.selection import Candidate
from aicpu_engine.kernels.tree import OPP_PATH, OppTree
from aicpu_engine.ops.hooks import Hooks
from aicpu_engine.ops.lowering import Step, is_incomplete, lower, only_inferred
from aicpu_engine.ops.mapping import Mapper
from aicpu_engine.ops.registry import Registry, contents_of
from aicpu_engine.ops.tables import ge
from aicpu_engine.results import Notice
from aicpu_engine.sizing.helpers import SHAPE_TYPE, UNKNOWN_SHAPE, has_unknown_dim, original_type
from aicpu_engine.sizing.op import DEPEND_COMPUTE, DEPEND_SHAPE_RANGE
from aicpu_engine.text import quoted, suggestion
from aicpu_engine.warning_codes import WarningCode

_HAS_STRINGS = "_aicpu_input_output_dtstring"
_OP_MAX_SHAPE = "_op_max_shape"
_PINNED_ENGINE, _PINNED_LIB = "_specified_engine_name", "_specified_kernel_lib_name"

Resolved = tuple[OpDesc, Resolution]


class Resolver:
    """Fills in only what an op lacks."""

    def __init__(self, tree: OppTree, registry: Registry) -> None:
        self.tree = tree
        self.registry = registry
        self.mapper = Mapper(registry)
        self._registered = contents_of(registry).names()
        self._only_infer: dict[str, Hooks | None] = {}
        # By type, the kernel that GE asks first, with the resolution that all complete ops get if it takes them.
        self._first_choices: dict[str, tuple[Candidate, Resolution]] = {}

    def has_hooks(self, op_type: str) -> bool:
        return op_type in self._registered

    def resolve(self, op: OpDesc, asked: bool = True) -> list[Resolved]:
        """Return the ops that an op becomes. Unless `asked`, a static op needs no tree, and is not told it has none."""
        if op.type == "FrameworkOp":
            op = replace(op, type=original_type(op))
        dynamic = op.outputs is None or has_unknown_dim(op.outputs + op.inputs)
        is_open = dynamic and is_incomplete(op)
        if not is_open and (usual := self._first_choices.get(op.type)):
            first, resolution = usual
            if _PINNED_ENGINE not in op.attrs and first.refusal(op) is None:
                return [(_with_kernel(op, first, dynamic) if dynamic or op.attrs else op, resolution)]
        if op.type in self._registered:
            if op.type not in self._only_infer:
                found = Hooks(self.registry, op.type)
                self._only_infer[op.type] = found if found.only_infer() else None
            if (hooks := self._only_infer[op.type]) and not (is_open and "::" in op.type):
                if is_open:
                    return [self.place(only_inferred(op, hooks), asked)]
                return [self._place_complete(Step(op, hooks.registration), asked, dynamic)]
        elif not is_open:
            return [self._place_complete(Step(op), asked, dynamic)]
        elif "::" not in op.type:
            return [self.place(only_inferred(op, Hooks(self.registry, op.type)), asked)]
        return [self.place(step, asked) for step in lower(op, self.registry).steps]

    def _place_complete(self, step: Step, asked: bool, dynamic: bool) -> Resolved:
        op, resolution = self.place(step, asked, True, dynamic)
        if resolution.kernel and resolution.kernel is (first := self.tree.candidates[op.type][0]).kernel:
            self._first_choices[op.type] = first, resolution
        return op, resolution

    def place(self, step: Step, asked: bool, named: bool = True, dynamic: bool | None = None) -> Resolved:
        """Choose the kernel, and set the attrs by it or else by the op's rule. `dynamic` spares a look at dims."""
        op, attrs = step.op, step.op.attrs
        if op.outputs is None:
            near = suggestion(op.type, {*self.registry.op_types(), *ge.rules} - {op.type}) or "."
            reason = f"missing, and no rule infers those of {quoted(op.type)}. Give them, or a plugin{near}"
            raise cannot_infer(reason, "outputs")
        chosen, misses = None, []
        pinned = attrs.get(_PINNED_ENGINE, "") if attrs.get(_PINNED_LIB) else ""
        for candidate in self.tree.candidates.get(op.type, ()):
            if pinned not in ("", candidate.kernel.engine):
                miss: str | None = f"{_PINNED_ENGINE} is {quoted(pinned)}"
            elif (miss := candidate.refusal(op, named)) is None:
                chosen = candidate
                break
            vendor = f" of {candidate.kernel.vendor}" if candidate.kernel.vendor else ""
            misses.append(f"{candidate.kernel.lib}{vendor}: {miss}")

        if dynamic is None:
            dynamic = has_unknown_dim(op.outputs + op.inputs)
        notes = step.notes
        if chosen:
            if dynamic or attrs:
                op = _with_kernel(op, chosen, dynamic)
            workspace = chosen.workspace if step.workspace is None else step.workspace
            return op, Resolution(chosen.kernel, workspace, notes, step.origin, True, step.is_unconfirmed, step.extents)

        # A plugin that gives ranges but no shape type is taken to mean the type that reads them.
        declared = (step.registration and step.registration.shape_type) or step.shape_type
        shape_type = declared or (DEPEND_SHAPE_RANGE if step.registration else None)
        is_assumed = dynamic and SHAPE_TYPE not in attrs and not declared
        if not self.tree.is_empty or is_assumed or (asked and not shape_type):
            notes += (self._no_kernel(op, misses, shape_type if dynamic and SHAPE_TYPE not in attrs else 0),)
        if dynamic and (shape_type or SHAPE_TYPE in attrs):
            op = _with_shape_type(op, shape_type)
        suits_aicpu = (declared or 0) >= DEPEND_SHAPE_RANGE
        return op, Resolution(
            None, step.workspace or (), notes, step.origin, suits_aicpu, step.is_unconfirmed, step.extents
        )

    def _no_kernel(self, op: OpDesc, misses: list[str], shape_type: int | None) -> Notice:
        if misses:
            cause = f"No AICPU kernel takes this op. {'. '.join(misses)}. Change that, unless AI Core runs it."
        elif self.tree.is_empty:
            cause = f"The op's kernel is unknown, as there is no OPP tree. Give --opp-path, or set {OPP_PATH}."
        else:
            cause = f"No AICPU catalogue that GE loads has {op.type}; `aicpu-engine kernels` with its name shows why."
            cause += self.tree.unloaded_holders(op.type)
        effect = {0: "", None: " It is sized with no shape type."}.get(
            shape_type, f" It is sized as shape type {shape_type}."
        )
        return Notice(WarningCode.NO_KERNEL, None, cause + effect)


def _with_shape_type(op: OpDesc, shape_type: int | None) -> OpDesc:
    if UNKNOWN_SHAPE in op.attrs and SHAPE_TYPE in op.attrs:
        return op
    attrs = {UNKNOWN_SHAPE: True, SHAPE_TYPE: shape_type, **op.attrs}
    resolved: OpDesc = unchecked(OpDesc, op.type, op.name, op.inputs, op.outputs, attrs)
    return resolved


def _with_kernel(op: OpDesc, chosen: Candidate, dynamic: bool) -> OpDesc:
    """CheckAndSetUnknowType. GE also sets the type on a static op, where nothing reads it."""
    shape_type, attrs = chosen.entry.shape_type, op.attrs
    max_shapes = attrs.get(_OP_MAX_SHAPE)
    if chosen.kernel.lib == TF:
        if _HAS_STRINGS in attrs:
            dynamic, shape_type = True, DEPEND_COMPUTE
        elif not dynamic and shape_type == DEPEND_COMPUTE:
            shape_type = 1
        elif isinstance(max_shapes, str):
            shape_type = DEPEND_SHAPE_RANGE
    if dynamic and chosen.entry.no_tiling and isinstance(max_shapes, str):
        op = replace(op, outputs=_capped(op.outputs or (), max_shapes))
    return _with_shape_type(op, shape_type) if dynamic or UNKNOWN_SHAPE in attrs else op


def _capped(outputs: tuple[TensorDesc, ...], text: str) -> tuple[TensorDesc, ...]:
    """For a kernel that needs no tiling, GE copies `_op_max_shape` to each unknown output."""
    try:
        shapes = [parse_dims([dim.strip() for dim in part.split(",") if dim]) for part in text.split(";")]
    except AicpuError:
        shapes = []
    if [len(shape) for shape in shapes] != [len(output.shape) for output in outputs]:
        reason = f'expected the dims of every output, as in "8,4;8", found {quoted(text)}'
        raise AicpuError(ErrorCode.INVALID_DESCRIPTOR, reason, ("attrs", _OP_MAX_SHAPE))
    pairs = zip(outputs, shapes, strict=True)
    return tuple(replace(t, max_shape=t.max_shape or shape) if -1 in t.shape else t for t, shape in pairs)
