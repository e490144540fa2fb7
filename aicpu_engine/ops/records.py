"""What is known of one op: its shape rule, how the compiler treats it, its role in a graph and its types in GE."""

from dataclasses import dataclass
from enum import Enum

from aicpu_engine.ops.shape_rules import ShapeRule

SAME = "="  # as `ge_types`: GE has an op of the same name


class Trait(Enum):
    """How the compiler treats an op: whether it folds, fuses or vanishes, and which layout it works in."""

    NO_OP = "no op"  # the compiler removes it
    VIEW = "view"  # it gives its input's memory another shape
    SHAPE = "shape"  # it reads only its input's dims
    CAST = "cast"
    CONVOLUTION = "convolution"
    MATMUL = "matmul"
    WINDOW = "window"  # a pool or a resize, which works on padded channels
    NORMALISER = "normaliser"  # a scale and a shift for each channel, which a convolution's filter can take in
    EPILOGUE = "epilogue"  # an elementwise op that every ATC joins to the convolution or matmul before it
    DEQUANTISE = "dequantise"  # an elementwise op that scales the integers of a convolution or matmul
    QUANTISE = "quantise"  # an elementwise op that makes the integers for one
    ELEMENTWISE = "elementwise"
    SOFTMAX = "softmax"
    CONCAT = "concat"  # it joins its inputs along an axis, and can keep padded channels
    SPLIT = "split"  # it cuts its input into its outputs along an axis, and can keep padded channels
    ALONG_AXES = "along axes"  # it slices or reduces, and can keep padded channels
    PLAIN = "plain"  # it works on the plain layout, and its result follows from its inputs alone
    UNCOMMON = "uncommon"  # as PLAIN, but AI Core often has no kernel for it
    RANDOM = "random"  # AICPU runs it, and it never folds
    OPAQUE = "opaque"  # nothing is assumed: it may have state or effects, steer the graph, or have shapes from data

    @property
    def folds(self) -> bool:
        """Whether constant inputs make its outputs constants."""
        return self not in _NEVER_FOLDED

    @property
    def is_common(self) -> bool:
        """Whether AI Core is assumed to run it, where no table says."""
        return self not in _NOT_COMMON


CUBE = (Trait.CONVOLUTION, Trait.MATMUL)  # the ops that AI Core's cube unit runs
EACH_ELEMENT = (Trait.EPILOGUE, Trait.DEQUANTISE, Trait.QUANTISE, Trait.ELEMENTWISE)
_NEVER_FOLDED = (Trait.RANDOM, Trait.OPAQUE)
_NOT_COMMON = (Trait.UNCOMMON, *_NEVER_FOLDED)


class Role(Enum):
    """What an op is to the graph around it."""

    INPUT = "input"
    WEIGHT = "weight"  # a constant or a variable
    SINK = "sink"  # it marks a graph's outputs, and makes nothing
    VIEW = "view"  # it gives back an input's memory
    CLEARER = "clearer"  # its workspace is the memory of other ops, which it fills with zeros
    LOOP_ENTRY = "loop entry"  # every trip of a loop reads its output
    BACK_EDGE = "back edge"  # the next trip of a loop reads its output
    COMPUTE = "compute"


@dataclass(slots=True)
class OpRecord:
    """Only an op's family writes to this."""

    trait: Trait
    role: Role = Role.COMPUTE
    rule: ShapeRule | None = None  # set when its table loads, which `tables.built_in_rule` sees to
    trusts_libraries: bool = False  # it has no rule, and takes the shapes that ONNX's libraries give

    # The types that an ONNX op is compiled as, of which the first that an engine takes is used. After a colon come its
    # inputs in GE's order, with `_` for a constant that ATC makes. For a GE op, what ATC's passes rename it to.
    ge_types: str = ""
    ge_types_3d: str = ""  # where the first input has five dims
    is_replaced: bool = False  # a closed pass rewrites the parser's op, so it never lacks a kernel
    pads_outputs: bool = False  # GE gives them their largest shapes, whatever the data
    converted_inputs: str = ""  # a digit for each port whose dtype the user cannot choose, so that ATC converts it
    converted_outputs: str = ""
    twin_inputs: slice | None = None  # those that its twin keeps. The others must be constants, and become attrs
    twin: str = ""  # the twin's type, if that is not the op's own with a D

    feature_map_port: int = 0
    filter_port: int = 1  # of a matmul, the second matrix
    is_bias_add: bool = False
    is_pool: bool = False
    needs_range: bool = False  # mixed precision never narrows it: its `precision_reduce` is false in CANN's tables
    is_channels_last: bool = False  # whatever its attrs say
    hides_scores: bool = False  # attention, whose first inputs are the queries, the keys and the values
    is_idle_if_same_shape: bool = False  # as a slice of everything is
    is_variable: bool = False
    is_control_flow: bool = False  # GE's runtime steers it
    is_runtime_task: bool = False  # the compiler adds it, and it needs no kernel
