"""Export a small detector to detector.onnx, at opset 17 or the one given as an argument. It needs torch and onnx."""

import sys

import torch


class Detector(torch.nn.Module):
    """Scores each pixel of an image, and returns where the high scores are."""

    def __init__(self) -> None:
        super().__init__()
        self.features = torch.nn.Conv2d(3, 32, 3, padding=1)
        self.score = torch.nn.Conv2d(32, 1, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.nonzero(self.score(self.features(images).relu()) > 0.5)


torch.manual_seed(0)
torch.onnx.export(
    Detector().eval(),
    (torch.zeros(2, 3, 640, 640),),
    "detector.onnx",
    input_names=["images"],
    output_names=["hits"],
    dynamic_axes={"images": {0: "batch"}},
    opset_version=int(sys.argv[1]) if sys.argv[1:] else 17,
    dynamo=False,
)
