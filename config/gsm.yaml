# Finds what moves. Copy this file, change what you need, and pass it as params_file:=gsm.yaml.
# A line that stays commented out follows the preset. docs/parameters.md lists every parameter.
/**/gsm:                          # the node gsm, in any namespace
  ros__parameters:
    preset: default               # or paper, or pi
    # beta: 6                     # lower finds fainter things
    # spatial: mrf                # refines the mask: none, n2cut or mrf
    # color: none                 # colour correction: none, paper or auto
    # working_size: 640           # larger finds smaller objects, and is slower; 0 is full resolution
    # ignore_mask: /home/rov/gripper.png  # white where nothing counts as foreground
    # min_area: 200               # px²; smaller regions are no objects, and never the target
    # rotate: 180                 # a camera mounted upside down
    # frame_rate: 25              # Hz; the camera's rate, if its stamps are all zero
