# What each part of the default video model is worth: the defaults, and then each part changed or left out.
inputs:
  - demo
methods:
  - gsm
  - {method: gsm, spatial: [mrf, none]}
  - {method: gsm, camera_motion: false}
  - {method: gsm, lighting: false}
  - {method: gsm, preset: paper}
measures: [f1, boundary_f]
