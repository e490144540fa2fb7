"""The dims of a convolution, forwards and transposed."""

from collections.abc import Sequence
from math import inf
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.windows import window_span
from aicpu_engine.ops.ge.window_axes import Axes, Ints, axes_of, slide_all
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value, to_shape

_FILTER_LAYOUTS = {2: ("HWCN", "NCHW", "NHWC", "CHWN"), 3: ("DHWCN", "NCDHW", "NDHWC", "DHWNC")}
_CHANNELS = "the channels of the input and of the filter"


class Convolution:
    """An op's input, filter and attrs, with every dim named by its letter."""

    def __init__(
        self,
        spatial: int,
        x: Value,
        filter: Value,
        strides: Ints,
        pads: Ints | None,
        dilations: Ints,
        groups: int | None,
        data_format: str,
        padding: str,
        explicit_paddings: Ints = (),
        auto_pad: str = "",
    ) -> None:
        self.x, self.axes = x, axes_of(x, data_format, spatial)
        self.input = self.axes.of(x)
        layouts = _FILTER_LAYOUTS[spatial]
        usual = layouts[0] if padding or self.axes.layout.endswith("C") else layouts[1]
        self.filter = Axes(filter.layout if filter.layout in layouts else usual).of(filter)
        if any(self.filter[letter] == 0 for letter in self.axes.spatial):
            raise CannotRunError("the filter's window is empty", filter)
        if groups is not None and groups < 1:
            raise CannotRunError(f"expected 1 or more, found {groups}", "groups")
        self.groups = groups or 1
        self.may_imply_groups = bool(padding) and groups is None  # TensorFlow has no such attr
        self.strides = self.axes.steps(strides, "strides")
        rates = self.axes.steps(dilations or [1], "dilations")
        self.spans = {letter: window_span(self.filter[letter], rates[letter]) for letter in self.axes.spatial}
        self.pads = self.axes.pads(padding or auto_pad, pads, explicit_paddings, "padding" if padding else "auto_pad")

    def output(self, named: dict[str, Dim]) -> Value:
        is_quantised = self.x.dtype in (DataType.DT_INT4, DataType.DT_INT8)
        return Value(DataType.DT_INT32 if is_quantised else self.x.dtype, tuple(self.axes.shape(named)))

    def forward(self, is_depthwise: bool) -> Value:
        channels, each, filters = self.input["C"], self.filter["C"], self.filter["N"]
        if is_depthwise:  # the filter holds C and a multiplier, or their product and 1
            filters = filters * each
            if not _may_divide(channels, filters) or each != 1:
                dims.merge(channels, each if filters != channels else channels, _CHANNELS, self.x)
        elif self.groups > 1 or not _may_divide(each, channels):  # one group stands for as many as the channels need
            dims.merge(channels, each * self.groups, _CHANNELS, self.x)
        if not is_depthwise and not _may_divide(self.groups, filters):
            raise CannotRunError(f"{dims.text(filters)} filters do not make {self.groups} equal groups", "groups")
        return self.output(slide_all(self.x, self.axes, self.spans, self.strides, self.pads) | {"C": filters})

    def transposed(self, output_padding: Ints = ()) -> dict[str, Dim]:
        """Return the least dims from which the forward op would give the input's, plus `output_padding`."""
        dims.merge(self.input["C"], self.filter["N"], _CHANNELS, self.x)
        extra = self.axes.steps(output_padding or [0], "output_padding", least=0)
        named = {"N": self.input["N"], "C": self.filter["C"] * self.groups}
        for at, letter in enumerate(self.axes.spatial):
            length, stride = self.input[letter], self.strides[letter]
            if self.pads:
                length = (length - 1) * stride + self.spans[letter] - sum(self.pads[at])
            named[letter] = to_shape([(length if self.pads else length * stride) + extra[letter]], "pads")[0]
        return named

    def sized(self, sizes: Sequence[Any], culprit: object, is_depthwise: bool = False) -> Value:
        """The op is told its output's dims. One that is not known is limited by the input that it must lead to."""
        axes = self.axes
        if len(sizes) not in (len(axes.layout), len(axes.spatial)):
            raise CannotRunError(f"expected {len(axes.layout)} values, found {len(sizes)}", culprit)
        letters = axes.layout if len(sizes) == len(axes.layout) else axes.spatial
        pairs = zip(letters, sizes, strict=True)
        named = {letter: to_shape([size], culprit)[0] for letter, size in pairs if size is not None}
        batch = self.input["N"]
        merged = dims.merge(named.get("N", batch), batch, "the batch sizes", culprit)
        named["N"] = merged if dims.high(batch) == inf else batch
        if not is_depthwise:
            dims.merge(self.input["C"], self.filter["N"], _CHANNELS, self.x)
        if "C" not in named:
            channels = self.filter["C"] * self.groups
            if is_depthwise:
                channels = dims.found_at_run_time(0, self.input["C"]) if channels == 1 else channels
            elif self.may_imply_groups and letters == axes.layout:
                channels = dims.found_at_run_time(0, channels * self.filter["N"])
            named["C"] = channels
        for at, letter in enumerate(axes.spatial):
            if letter not in named:
                slack = self.spans[letter] - 1 - sum(self.pads[at]) if self.pads else 0
                named[letter] = dims.found_at_run_time(0, self.input[letter] * self.strides[letter] + slack)
        return self.output(named)


def _may_divide(divisor: Dim, dim: Dim) -> bool:
    if isinstance(divisor, int) and isinstance(dim, int):
        return dim % divisor == 0 if divisor else dim == 0
    return True
