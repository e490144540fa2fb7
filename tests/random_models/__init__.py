"""Small random ONNX models with dims as ranges, checked against onnxruntime. `make fuzz` runs many."""
