inputs: [{input: demo, end: 0.1}]
methods: [otsu, canny]
