"""Video segmentation: the Gaussian Switch Model."""
