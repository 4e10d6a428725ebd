# Finds animals by their looks. Copy this file, change what you need, and pass it as params_file:=network.yaml.
# A line that stays commented out follows the preset. docs/parameters.md lists every parameter.
/**/network:                      # the node network, in any namespace
  ros__parameters:
    preset: default               # or pi
    # threshold: 0.35             # lower finds more, and more that is no animal
    # model: /home/rov/mine.onnx  # from `uw-seg fit`, or your own: see docs/network.md
    # input_mean: [0.485, 0.456, 0.406]  # how your own model was trained
    # input_std: [0.229, 0.224, 0.225]
    # classes: [1, 4]             # which of its classes are foreground
    # ignore_mask: /home/rov/gripper.png  # white where nothing counts as foreground
    # min_area: 200               # px²; smaller regions are no objects, and never the target
    # rotate: 180                 # a camera mounted upside down
