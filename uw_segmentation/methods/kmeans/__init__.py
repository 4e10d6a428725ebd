"""Single-image segmentation: a grey-level quantiser and its judges."""
