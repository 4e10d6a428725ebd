inputs: [demo_travel]
methods:
  - gsm
  - mog2
  - method: running_mean:RunningMean
    difference: [40, 80]
figure: 2
