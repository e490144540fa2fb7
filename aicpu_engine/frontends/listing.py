"""The dialects that we read."""

from aicpu_engine.frontends.caffe.frontend import CAFFE
from aicpu_engine.frontends.descriptors.frontend import DESCRIPTORS
from aicpu_engine.frontends.frontend import Dialect, Framework, Frontend
from aicpu_engine.frontends.ge.frontend import AIR, GE
from aicpu_engine.frontends.onnx.frontend import ONNX
from aicpu_engine.frontends.tensorflow.frontend import TENSORFLOW
from aicpu_engine.frontends.torch.frontend import TORCH
from aicpu_engine.ir.model import Model

# Where the tests of two match a file, the earlier one gets it.
FRONTENDS = (
    TORCH,
    TENSORFLOW,
    ONNX,
    CAFFE,
    GE,
    DESCRIPTORS,
)
FRAMEWORKS = sorted(known for frontend in FRONTENDS if (known := frontend.framework) and known.number is not None)


def framework_of(model: Model) -> Framework | None:
    """Return None for a file that ATC does not convert, such as a compiled model or a dump."""
    return next((framework for framework in FRAMEWORKS if framework.format == model.format), None)


def conventions_of(model: Model) -> Framework:
    """Return the framework by whose ways ATC's options are read, even for a file that ATC does not convert."""
    return _frontend_of(model).framework or AIR


def dialect_of(model: Model) -> Dialect:
    return _frontend_of(model).load_dialect()


def _frontend_of(model: Model) -> Frontend:
    return next(frontend for frontend in FRONTENDS if model.format in frontend.formats)
