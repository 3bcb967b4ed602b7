__device__ int bias = 7;
static __constant__ int weights[3] = {1, 10, 100};

__device__ int weigh(int value) { return value * weights[value % 3]; }
