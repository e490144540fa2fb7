"""Shape rules for ONNX's ops. Every module here is loaded when the first rule is needed."""
