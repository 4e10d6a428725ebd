# Radolko et al.: the Gaussian Switch Model alone, with N²Cut and with the MRF, beside a mixture of Gaussians and a
# non-parametric model. Their measures are wrong pixels (on Wallflower), F1 and MCC.
#
#   uw-seg sweep config/sweeps/radolko.yaml
#   uw-seg sweep config/sweeps/radolko.yaml --input path/to/Wallflower --out wallflower_results
inputs:
  - demo
methods:
  - method: gsm
    preset: paper
    spatial: [none, n2cut, mrf]
  - mog2
  - knn
  - gsm  # this package's defaults
measures: [wrong_pixels, f1, mcc]
figure: 7  # one for each Wallflower sequence
