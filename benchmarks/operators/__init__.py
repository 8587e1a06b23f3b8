"""Times each ONNX op beside ONNX Runtime, as a model of one node."""
