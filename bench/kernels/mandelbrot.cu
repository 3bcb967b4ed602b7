extern "C" __global__ void mandelbrot(int* steps, int width, int height, int most_steps) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= width || row >= height) return;
  float cx = -2.0f + 3.0f * column / width;
  float cy = -1.5f + 3.0f * row / height;
  float x = 0.0f;
  float y = 0.0f;
  int count = 0;
  while (count < most_steps && x * x + y * y <= 4.0f) {
    float next_x = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next_x;
    ++count;
  }
  steps[row * width + column] = count;
}
