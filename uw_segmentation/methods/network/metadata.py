"""The entries of an ONNX model's metadata that `network` reads."""

FORMAT_KEY, FORMAT = 'uw_segmentation_format', '1'
"""Marks the model in the package and those fitted from it. The format fixes how they see a picture."""
CLASS_NAMES_KEY = 'class_names'
"""The names of the classes, in order, with commas between."""
