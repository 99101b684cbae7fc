"""Running a model in PyTorch or ONNX Runtime, and the format of an export."""
