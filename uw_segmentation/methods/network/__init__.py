"""The `network` method: an ONNX segmentation model, the one in the package or a user's own."""
