# Chen et al.: the improved K-means beside conventional K-means, Otsu's threshold and filled Canny edges, all after the
# same colour correction, on drawn colour boards in blue water. Their measures are the mean and the spread of each
# picture's validity, and the time per pixel.
#
#   uw-seg sweep config/sweeps/chen.yaml
#   uw-seg sweep config/sweeps/chen.yaml --input path/to/SUIM/TEST --out suim_results
inputs:
  - demo_boards
methods:
  - method: [kmeans, conventional_kmeans, otsu, canny]
    preset: paper
  - kmeans  # this package's defaults
measures: [mean_validity, validity_sd, time_per_pixel_ms, miou]
per_picture: true
figure: 6
