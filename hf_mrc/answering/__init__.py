"""Windows, span decoding and the two ways to ask a model: the pipeline and the ONNX reader."""
