// Control flow and calls. Most functions here run on the host too, which gives the expected values.
#include "support.cuh"

#define BOTH __host__ __device__

namespace {

BOTH u32 collatz(u32 t) {
  u32 steps = 0;
  for (u32 n = t + 1; n != 1; ++steps) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

TEST(Control, CounterOutlivesADivergentLoop) { EXPECT_TRUE(agrees_with_host<collatz>()); }

BOTH u32 leave_loops_every_way(u32 t) {
  u32 sum = 0;
  for (u32 i = 0; i < t % 13; ++i) {
    if ((t + i) % 4 == 0) continue;
    for (u32 j = i; j < 9; ++j) {
      const u32 choice = scramble(t * 100 + i * 10 + j) % 64;
      if (choice < 6) break;
      if (choice < 12) continue;
      if (choice == 12) return sum * 3 + j;
      if (choice == 13) goto done;
      if (choice < 17) goto next;
      sum = sum * 5 + choice;
    }
    sum ^= i;
  next:;
  }
  sum += 1000;
done:
  return sum;
}

TEST(Control, BreakContinueGotoAndReturn) { EXPECT_TRUE(agrees_with_host<leave_loops_every_way>()); }

BOTH u32 jump_into_a_loop(u32 t) {
  u32 value = t, left = t % 17 + 1;
  switch (t % 3) {
    case 0:
      do {
        value = value * 3 + 1;
        [[fallthrough]];
        case 1: value ^= value >> 3; [[fallthrough]];
        default: value += left;
      } while (--left > 0 && value % 11 != 0);
  }
  return value;
}

TEST(Control, IrreducibleLoop) { EXPECT_TRUE(agrees_with_host<jump_into_a_loop>()); }

BOTH u32 interpret(u32 t) {
  u32 value = t;
  for (u32 step = 0; step < 20; ++step) {
    switch (scramble(value + step) % 9) {
      case 0: value += 17; break;
      case 1: value *= 3; [[fallthrough]];
      case 2: value ^= 0x55; break;
      case 3: step += 2; continue;
      case 4: value /= step + 1; break;
      case 6: value = value << 3 | value >> 29; break;
      case 7: value %= t + 1; break;
      default: --value;
    }
    value += step;
  }
  return value;
}

TEST(Control, SwitchInALoop) { EXPECT_TRUE(agrees_with_host<interpret>()); }

BOTH __noinline__ u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
BOTH __noinline__ u32 descend_odd(u32 n, u32* above);
BOTH __noinline__ u32 descend_even(u32 n, u32* above) {
  u32 frame[3] = {n, *above, 7};
  const u32 below = n == 0 ? 1 : descend_odd(n - 1, frame + n % 3);
  return below * 3 + frame[0] + frame[1] + frame[2];
}
BOTH __noinline__ u32 descend_odd(u32 n, u32* above) {
  *above += n;
  return n == 0 ? 2 : descend_even(n - 1, above) ^ n;
}
BOTH u32 recurse(u32 t) { return fibonacci(t % 11); }
BOTH u32 recurse_mutually(u32 t) { return descend_even(t % 9, &t); }

TEST(Control, Recursion) { EXPECT_TRUE(agrees_with_host<recurse>()); }
TEST(Control, MutualRecursionWithPointersIntoFrames) { EXPECT_TRUE(agrees_with_host<recurse_mutually>()); }

BOTH __noinline__ u32 descend(u32 n) { return n == 0 ? 0 : scramble(descend(n - 1)); }
BOTH u32 recurse_deeply(u32 t) { return descend(t * 2); }

TEST(Control, DeepRecursionUnderARaisedLimit) {
  size_t before;
  check(cudaDeviceGetLimit(&before, cudaLimitStackSize));
  check(cudaDeviceSetLimit(cudaLimitStackSize, 32 << 10));
  EXPECT_TRUE(agrees_with_host<recurse_deeply>());
  check(cudaDeviceSetLimit(cudaLimitStackSize, before));
}

using Function = u32 (*)(u32);

BOTH u32 call_through_pointers(u32 t) {
  const volatile Function table[] = {collatz, scramble, recurse};
  return table[t % 3](table[t / 3 % 3](t) % 1000);
}

TEST(Control, FunctionPointers) { EXPECT_TRUE(agrees_with_host<call_through_pointers>()); }

__device__ Function exported = collatz;
__global__ void call_argument(u32* out, Function function) { out[threadIdx.x] = function(threadIdx.x); }

TEST(Control, FunctionPointerPassesThroughTheHost) {
  Function function;
  check(cudaMemcpyFromSymbol(&function, exported, sizeof function));
  DeviceArray<u32> out(50);
  call_argument<<<1, 50>>>(out, function);
  EXPECT_TRUE(each_is(out.read(), collatz));
}

struct Shape {
  BOTH explicit Shape(u32 side) : side(side) {}
  BOTH virtual ~Shape() {}
  BOTH virtual u32 area() const { return side * side; }
  u32 side;
};

struct Triangle : Shape {
  BOTH explicit Triangle(u32 side) : Shape(side) {}
  BOTH u32 area() const override { return Shape::area() / 2; }
};

BOTH u32 call_virtually(u32 t) {
  Shape square(t);
  Triangle triangle(t + 1);
  Shape* volatile shape = t % 3 ? &square : &triangle;
  return shape->area();
}

TEST(Control, VirtualCalls) { EXPECT_TRUE(agrees_with_host<call_virtually>()); }

__global__ void make_shapes(Shape** shapes) {
  shapes[threadIdx.x] = threadIdx.x % 2 ? new Triangle(threadIdx.x) : new Shape(threadIdx.x);
}

__global__ void use_shapes(Shape** shapes, u32* out) {
  out[threadIdx.x] = shapes[threadIdx.x]->area();
  delete shapes[threadIdx.x];
}

TEST(Control, ObjectsMadeByOneKernelAreCalledByAnother) {
  DeviceArray<Shape*> shapes(40);
  DeviceArray<u32> out(40);
  make_shapes<<<1, 40>>>(shapes);
  use_shapes<<<1, 40>>>(shapes, out);
  EXPECT_TRUE(each_is(out.read(), [](u32 t) { return t * t / (1 + t % 2); }));
}

struct Mixed {
  signed char tiny;
  double real;
  short few[3];
  u64 wide;
};

BOTH __noinline__ Mixed transform(Mixed value, signed char delta, bool negate, u32 index) {
  value.few[index] = static_cast<short>(value.few[index] * delta);
  value.real = negate ? -value.real : value.real;
  value.wide += value.tiny;
  return value;
}

BOTH u32 pass_structs(u32 t) {
  const Mixed first{static_cast<signed char>(t), t * 0.5, {1, -2, 3}, u64{t} << 32};
  const Mixed second = t % 5 ? transform(first, static_cast<signed char>(3 - t), t % 2, t % 3) : first;
  return static_cast<int>(second.real * 2) + second.few[0] + second.few[1] * 3 + second.few[2] * 5 +
         (second.wide >> 16) + first.few[t % 3];
}

TEST(Control, StructsByValue) { EXPECT_TRUE(agrees_with_host<pass_structs>()); }

template <class T>
BOTH __noinline__ void insertion_sort(T* values, u32 count) {
  for (u32 i = 1; i < count; ++i) {
    const T value = values[i];
    u32 j = i;
    for (; j > 0 && values[j - 1] > value; --j) values[j] = values[j - 1];
    values[j] = value;
  }
}

template <class T>
BOTH u32 sort_locally(u32 t) {
  T values[24];
  const u32 count = t % 24 + 1;
  for (u32 i = 0; i < count; ++i) values[i] = static_cast<T>(u64{scramble(t * 24 + i)} * 0x10001);
  insertion_sort(values, count);
  // The bytes of a local array must lie as they do on the host.
  const auto* bytes = reinterpret_cast<const unsigned char*>(values);
  return static_cast<u32>(values[count / 2]) + bytes[t % (count * sizeof(T))];
}

TEST(Control, LocalArraysWithDynamicIndicesAndEscapingPointers) {
  EXPECT_TRUE(agrees_with_host<sort_locally<signed char>>());
  EXPECT_TRUE(agrees_with_host<sort_locally<u32>>());
  EXPECT_TRUE(agrees_with_host<sort_locally<u64>>());
}

BOTH u32 use_a_large_frame(u32 t) {
  u32 table[2048];
  for (u32 i = 0; i < 2048; ++i) table[i] = scramble(i + t);
  for (u32 i = 0; i < 10; ++i) t += table[t % 2048]++;
  return t;
}

TEST(Control, FrameLargerThanTheDefaultStack) { EXPECT_TRUE(agrees_with_host<use_a_large_frame>()); }

__global__ void divide(const int* divisors, int* out) {
  const int divisor = divisors[threadIdx.x];
  out[threadIdx.x] = INT_MIN / divisor + static_cast<int>(LLONG_MIN % divisor);
}

TEST(Control, DivisionByZeroDoesNotTrap) {
  DeviceArray<int> divisors(std::vector{0, -1, 2}), out(3);
  divide<<<1, 3>>>(divisors, out);
  EXPECT_EQ(out.read()[2], INT_MIN / 2);
}

}  // namespace
