# The best of 2 candidates, with f1 0.980092.
/**:
  ros__parameters:
    method: canny
