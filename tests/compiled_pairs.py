"""Source models, and the `memory_size` and `weight_size` of what ATC made from each."""

from typing import NamedTuple

from aicpu_engine import plan_memory
from tests.support import SAMPLES


class Pair(NamedTuple):
    source: str
    input_shape: str | None
    soc_version: str | None
    memory_size: int
    weight_size: int
    tolerance: float = 0  # of the work memory. In the heads, GE's order of ops cannot be told from the source

    def __str__(self):
        return f"{self.source}, {self.soc_version or 'no SoC'}"

    def footprint(self):
        path = SAMPLES / "pairs" / self.source
        return plan_memory(path, input_shape=self.input_shape, soc_version=self.soc_version).footprint


PAIRS = [
    Pair("nanotrack_backbone.onnx", "input:1,3,127,127", "Ascend310B4", 867_328, 1_527_808),
    Pair("nanotrack_backbone.onnx", "input:1,3,127,127", "Ascend310", 907_776, 1_527_296),
    Pair("nanotrack_head.onnx", None, "Ascend310", 459_776, 858_112, 0.03),
    Pair("nanotrack_head.onnx", None, "Ascend310B4", 563_200, 858_624, 0.03),
    Pair("a3c_pong.pb", None, None, 90_624, 320_000),
    Pair("autoencoder.pb", None, "Ascend310", 6_014_464, 386_560),
]
