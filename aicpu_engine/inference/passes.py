"""The passes that take a model from the user's limits to a descriptor and a bound for every tensor."""

from collections.abc import Iterator

from aicpu_engine.frontends.frontend import Dialect
from aicpu_engine.inference.context import Pass
from aicpu_engine.inference.describe import describe_tensors
from aicpu_engine.inference.graph_inputs import limit_inputs
from aicpu_engine.inference.infer import infer
from aicpu_engine.inference.origins import explain_origins
from aicpu_engine.inference.symbolic_shapes import evaluate_symbolic_shapes
from aicpu_engine.inference.traced_shapes import evaluate_traced_shapes
from aicpu_engine.ir.model import Model


def inference_passes(model: Model, dialect: Dialect) -> Iterator[Pass]:
    yield from (evaluate_symbolic_shapes,) if model.symbols else (limit_inputs, evaluate_traced_shapes, infer)
    yield from (describe_tensors, *dialect.after_inference)
    if not model.is_compiled:
        yield explain_origins
