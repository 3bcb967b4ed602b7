// An ordinary CUDA program. It draws the Mandelbrot set in the terminal, and checks every pixel against the host.
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kColumns = 78;
constexpr int kRows = 28;
constexpr int kCellWidth = 8;  // Pixels in one character.
constexpr int kCellHeight = 16;
constexpr int kWidth = kColumns * kCellWidth;
constexpr int kHeight = kRows * kCellHeight;
constexpr int kMostSteps = 256;

// Every sum is a fused multiply-add, so that the host and the device round alike and must agree exactly.
__host__ __device__ int escape_steps(int column, int row) {
  const float scale = 3.2f / kWidth;
  const float cx = fmaf(column, scale, -2.25f);
  const float cy = fmaf(row, scale, -scale * kHeight / 2);
  float x = 0;
  float y = 0;
  int steps = 0;
  for (; steps < kMostSteps && fmaf(x, x, y * y) <= 4; ++steps) {
    const float next_x = fmaf(x, x, fmaf(-y, y, cx));
    y = fmaf(2 * x, y, cy);
    x = next_x;
  }
  return steps;
}

__global__ void mandelbrot(int* steps) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column < kWidth && row < kHeight) steps[row * kWidth + column] = escape_steps(column, row);
}

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

void draw(const std::vector<int>& steps) {
  const char shades[] = "   .:-=+*%#@";
  const int colours[] = {17, 17, 18, 20, 27, 33, 39, 51, 159, 229, 220, 208};
  const bool terminal = isatty(STDOUT_FILENO);
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      double sum = 0;
      for (int y = row * kCellHeight; y < (row + 1) * kCellHeight; ++y) {
        for (int x = column * kCellWidth; x < (column + 1) * kCellWidth; ++x) sum += std::log(steps[y * kWidth + x]);
      }
      const int shade = std::lround(sum / (kCellWidth * kCellHeight) / std::log(kMostSteps) * (sizeof shades - 2));
      if (terminal) std::printf("\033[38;5;%dm", colours[shade]);
      std::putchar(shades[shade]);
    }
    std::puts(terminal ? "\033[0m" : "");
  }
}

int main() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));

  std::vector<int> steps(kWidth * kHeight);
  int* device_steps = nullptr;
  check(cudaMalloc(&device_steps, steps.size() * sizeof(int)));
  const dim3 block(16, 16);
  mandelbrot<<<dim3((kWidth + block.x - 1) / block.x, (kHeight + block.y - 1) / block.y), block>>>(device_steps);
  check(cudaGetLastError());
  check(cudaMemcpy(steps.data(), device_steps, steps.size() * sizeof(int), cudaMemcpyDeviceToHost));
  check(cudaFree(device_steps));

  int wrong = 0;
  for (int pixel = 0; pixel < kWidth * kHeight; ++pixel) {
    wrong += steps[pixel] != escape_steps(pixel % kWidth, pixel / kWidth);
  }
  if (wrong != 0) {
    std::fprintf(stderr, "%d of %zu pixels differ from the host's\n", wrong, steps.size());
    return 1;
  }
  draw(steps);
  std::printf("%d x %d pixels computed on %s; all match the host's.\n", kWidth, kHeight, device.name);
}
