"""ONNX models. Two libraries infer shapes; the bounds on their dims are ours. It needs the extra `[onnx]`."""
