// Allocations, what is known about them, copies and fills.

#include <numeric>

#include "support.h"

namespace {

using Copies = InContext;
using Memory = InContext;
using Pools = InContext;

constexpr size_t kInt = sizeof(int);

Ints counting(size_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

template <typename T>
T pointer_attribute(CUpointer_attribute attribute, CUdeviceptr address) {
  T value{};
  EXPECT_OK(cuPointerGetAttribute(&value, attribute, address));
  return value;
}

TEST_F(Memory, RefusesBadSizesAndFrees) {
  CUdeviceptr address = 0;
  FAILS(cuMemAlloc(&address, 0), INVALID_VALUE);
  FAILS(cuMemAlloc(nullptr, 4), INVALID_VALUE);
  for (const size_t bytes : {size_t{1} << 50, SIZE_MAX, SIZE_MAX - 511}) {
    FAILS(cuMemAlloc(&address, bytes), OUT_OF_MEMORY);
    FAILS(cuMemAllocAsync(&address, bytes, nullptr), OUT_OF_MEMORY);
  }
  FAILS(cuMemAllocManaged(&address, 4, 0), INVALID_VALUE);
  address = upload({1, 2});
  FAILS(cuMemFree(address + 4), INVALID_VALUE);
  FAILS(cuMemFreeHost(reinterpret_cast<void*>(address)), INVALID_VALUE);
  FAILS(cuMemFree(address_of(pinned_ints(1))), INVALID_VALUE);
  OK(cuMemFree(address));
  FAILS(cuMemFree(address), INVALID_VALUE);
  OK(cuMemFree(0));
}

TEST_F(Memory, GoesBackWithItsContext) {
  size_t before = 0;
  size_t during = 0;
  size_t after = 0;
  size_t total = 0;
  OK(cuMemGetInfo(&before, &total));
  CUcontext second = create_context();
  CUdeviceptr address = 0;
  OK(cuMemAlloc(&address, 256 << 20));
  OK(cuMemGetInfo(&during, &total));
  OK(cuCtxDestroy(second));
  OK(cuMemGetInfo(&after, &total));
  EXPECT_LE(before, total);
  EXPECT_GE(after, during);
  FAILS(cuMemFree(address), INVALID_VALUE);
}

TEST_F(Memory, FreeWaitsForWorkInFlight) {
  CUstream stream = create_stream();
  const CUdeviceptr source = upload({7});
  int* target = pinned_ints(1);
  Gate gate(stream);
  OK(cuMemcpyDtoHAsync(target, source, kInt, stream));
  const std::jthread opener([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    gate.open();
  });
  OK(cuMemFree(source));
  EXPECT_EQ(*target, 7);
}

TEST_F(Memory, PointersKnowTheirKind) {
  const CUdeviceptr device = upload(Ints(10));
  const CUdeviceptr pinned = address_of(pinned_ints(10));
  CUdeviceptr managed = 0;
  OK(cuMemAllocManaged(&managed, 40, CU_MEM_ATTACH_GLOBAL));
  EXPECT_EQ(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, device + 8), CU_MEMORYTYPE_DEVICE);
  EXPECT_EQ(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pinned + 8), CU_MEMORYTYPE_HOST);
  EXPECT_EQ(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_MANAGED, managed), 1U);
  EXPECT_EQ(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_MANAGED, device), 0U);
  EXPECT_EQ(pointer_attribute<CUcontext>(CU_POINTER_ATTRIBUTE_CONTEXT, device), context_);
  EXPECT_EQ(pointer_attribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, device + 39), device);
  EXPECT_EQ(pointer_attribute<size_t>(CU_POINTER_ATTRIBUTE_RANGE_SIZE, device), 40U);
  EXPECT_EQ(pointer_attribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, pinned + 4), pinned + 4);

  unsigned type = 99;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  void* out = &type;
  FAILS(cuPointerGetAttribute(&type, attribute, address_of(&type)), INVALID_VALUE);
  OK(cuPointerGetAttributes(1, &attribute, &out, address_of(&type)));
  EXPECT_EQ(type, 0U);
}

TEST_F(Memory, HostMemoryIsRegisteredOnce) {
  Ints host(4096, 1);
  FAILS(cuMemHostUnregister(host.data()), HOST_MEMORY_NOT_REGISTERED);
  OK(cuMemHostRegister(&host[1024], 2048 * kInt, CU_MEMHOSTREGISTER_DEVICEMAP));
  FAILS(cuMemHostRegister(host.data(), 2048 * kInt, 0), HOST_MEMORY_ALREADY_REGISTERED);
  CUdeviceptr address = 0;
  OK(cuMemHostGetDevicePointer(&address, &host[1025], 0));
  OK(cuMemsetD32(address, 5, 1));
  EXPECT_EQ(host[1025], 5);
  OK(cuMemHostUnregister(&host[1024]));
  FAILS(cuMemHostGetDevicePointer(&address, &host[1025], 0), INVALID_VALUE);
}

TEST_F(Memory, AdviceHoldsPageByPage) {
  constexpr size_t kPart = 1 << 16;
  CUdeviceptr base = 0;
  OK(cuMemAllocManaged(&base, 3 * kPart, CU_MEM_ATTACH_GLOBAL));
  const auto get = [&](CUmem_range_attribute attribute, size_t first, size_t parts) {
    int value = 99;
    EXPECT_OK(cuMemRangeGetAttribute(&value, sizeof value, attribute, base + first * kPart, parts * kPart));
    return value;
  };
  const CUmemLocation device{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  OK(cuMemAdvise(base + kPart, kPart, CU_MEM_ADVISE_SET_READ_MOSTLY, device));
  OK(cuMemAdvise(base, 2 * kPart, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, {CU_MEM_LOCATION_TYPE_HOST, 0}));
  OK(cuMemAdvise(base, 3 * kPart, CU_MEM_ADVISE_SET_ACCESSED_BY, device));
  OK(cuMemPrefetchAsync(base, kPart, device, 0, nullptr));
  EXPECT_EQ(get(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1, 1), 1);
  EXPECT_EQ(get(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1, 2), 0);
  EXPECT_EQ(get(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 0, 2), CU_DEVICE_CPU);
  EXPECT_EQ(get(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 0, 3), CU_DEVICE_INVALID);
  EXPECT_EQ(get(CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, 0, 3), 0);
  EXPECT_EQ(get(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, 0, 1), 0);
  FAILS(cuMemPrefetchAsync(upload({1}), 4, device, 0, nullptr), INVALID_VALUE);
  FAILS(cuMemPrefetchAsync(base, 4, {CU_MEM_LOCATION_TYPE_DEVICE, 99}, 0, nullptr), INVALID_DEVICE);
  OK(cuStreamAttachMemAsync(create_stream(), base, 0, CU_MEM_ATTACH_SINGLE));
  FAILS(cuStreamAttachMemAsync(nullptr, base, 0, CU_MEM_ATTACH_SINGLE), INVALID_VALUE);
}

TEST_F(Copies, StayWithinAllocations) {
  const CUdeviceptr small = upload({1, 2});
  const CUdeviceptr large = upload({3, 4, 5});
  Ints host(3);
  FAILS(cuMemcpyHtoD(small, host.data(), 3 * kInt), INVALID_VALUE);
  FAILS(cuMemcpyDtoH(host.data(), small + kInt, 2 * kInt), INVALID_VALUE);
  FAILS(cuMemcpyDtoD(small, large, 3 * kInt), INVALID_VALUE);
  FAILS(cuMemcpy(large, small, SIZE_MAX), INVALID_VALUE);
  FAILS(cuMemcpyHtoD(small, nullptr, kInt), INVALID_VALUE);
  FAILS(cuMemcpyHtoD(address_of(host.data()), host.data(), kInt), INVALID_VALUE);
  FAILS(cuMemsetD32(small, 0, 3), INVALID_VALUE);
  FAILS(cuMemsetD32(small, 0, size_t{1} << 62), INVALID_VALUE);
  FAILS(cuMemsetD32(small + 2, 0, 1), INVALID_VALUE);
  OK(cuMemcpyHtoD(0, nullptr, 0));
  OK(cuMemcpy(large + kInt, small, 2 * kInt));
  EXPECT_EQ(download(large, 3), (Ints{3, 1, 2}));
}

TEST_F(Copies, AsyncHasReadPageableMemoryOnReturn) {
  CUstream stream = create_stream();
  for (const size_t count : {4, 1 << 18}) {
    const CUdeviceptr address = upload(Ints(count));
    Ints host = counting(count);
    Gate gate(stream);
    if (count > 4) gate.open();  // A large copy may wait for the stream.
    OK(cuMemcpyHtoDAsync(address, host.data(), count * kInt, stream));
    std::fill(host.begin(), host.end(), -1);
    gate.open();
    OK(cuMemcpyDtoHAsync(host.data(), address, count * kInt, stream));
    EXPECT_TRUE(host == counting(count));
  }
}

TEST_F(Copies, AsyncReadsPinnedMemoryInStreamOrder) {
  CUstream stream = create_stream();
  const CUdeviceptr address = upload({0});
  int* host = pinned_ints(1);
  Gate gate(stream);
  OK(cuMemcpyHtoDAsync(address, host, kInt, stream));
  *host = 9;
  gate.open();
  OK(cuStreamSynchronize(stream));
  EXPECT_EQ(download(address, 1), Ints{9});
}

TEST_F(Copies, RectanglesKeepTheirPitches) {
  CUdeviceptr device = 0;
  size_t pitch = 0;
  FAILS(cuMemAllocPitch(&device, &pitch, 16, 4, 3), INVALID_VALUE);
  OK(cuMemAllocPitch(&device, &pitch, 3 * kInt, 3, 4));
  OK(cuMemsetD2D32(device, pitch, 77, 3, 3));
  const Ints host = counting(16);
  CUDA_MEMCPY2D copy{.srcXInBytes = kInt,
                     .srcY = 2,
                     .srcMemoryType = CU_MEMORYTYPE_HOST,
                     .srcHost = host.data(),
                     .srcPitch = 4 * kInt,
                     .dstXInBytes = kInt,
                     .dstY = 1,
                     .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                     .dstDevice = device,
                     .dstPitch = pitch,
                     .WidthInBytes = 2 * kInt,
                     .Height = 2};
  OK(cuMemcpy2DAsync(&copy, nullptr));
  EXPECT_EQ(download(device, 3), (Ints{77, 77, 77}));
  EXPECT_EQ(download(device + pitch, 3), (Ints{77, 9, 10}));
  EXPECT_EQ(download(device + 2 * pitch, 3), (Ints{77, 13, 14}));
  copy.dstY = 2;
  FAILS(cuMemcpy2D(&copy), INVALID_VALUE);
  copy.dstY = 0;
  copy.srcPitch = kInt;
  FAILS(cuMemcpy2D(&copy), INVALID_VALUE);
}

TEST_F(Copies, VolumesKeepTheirSlices) {
  const CUdeviceptr device = upload(counting(27));
  Ints host(8, -1);
  CUDA_MEMCPY3D copy{.srcXInBytes = kInt,
                     .srcY = 1,
                     .srcZ = 1,
                     .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = device,
                     .srcPitch = 3 * kInt,
                     .srcHeight = 3,
                     .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                     .dstDevice = address_of(host.data()),
                     .dstPitch = 2 * kInt,
                     .dstHeight = 2,
                     .WidthInBytes = 2 * kInt,
                     .Height = 2,
                     .Depth = 2};
  OK(cuMemcpy3D(&copy));
  EXPECT_EQ(host, (Ints{13, 14, 16, 17, 22, 23, 25, 26}));
  copy.srcHeight = 2;
  FAILS(cuMemcpy3D(&copy), INVALID_VALUE);
}

TEST_F(Copies, FillsRepeatTheirElement) {
  const CUdeviceptr address = upload(Ints(4));
  OK(cuMemsetD8(address + 1, 0x11, 2));
  OK(cuMemsetD16Async(address + 6, 0x2233, 2, nullptr));
  OK(cuMemsetD2D8Async(address + 12, 2, 0x44, 1, 2, nullptr));
  EXPECT_EQ(download(address, 4), (Ints{0x00111100, 0x22330000, 0x00002233, 0x00440044}));
}

TEST_F(Copies, CrossContexts) {
  const CUdeviceptr target = upload({0});
  CUcontext second = create_context();
  OK(cuMemcpyPeer(target, context_, upload({5}), second, kInt));
  OK(cuCtxDestroy(second));
  EXPECT_EQ(download(target, 1), Ints{5});
}

TEST_F(Copies, Batches) {
  CUstream stream = create_stream();
  const CUdeviceptr target = upload(Ints(6));
  int passing = 8;
  CUdeviceptr to[] = {target, target + 2 * kInt};
  CUdeviceptr from[] = {upload({6, 7}), address_of(&passing)};
  size_t sizes[] = {2 * kInt, kInt};
  CUmemcpyAttributes attributes[] = {{CU_MEMCPY_SRC_ACCESS_ORDER_STREAM}, {CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL}};
  size_t firsts[] = {0, 1};
  FAILS(cuMemcpyBatchAsync(to, from, sizes, 2, attributes, firsts, 2, nullptr), INVALID_VALUE);
  FAILS(cuMemcpyBatchAsync(to, from, sizes, 2, attributes, firsts + 1, 1, stream), INVALID_VALUE);
  OK(cuMemcpyBatchAsync(to, from, sizes, 2, attributes, firsts, 2, stream));
  passing = 0;

  CUDA_MEMCPY3D_BATCH_OP column{.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{from[0]}}},
                                .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {{target + 3 * kInt, 2 * kInt}}},
                                .extent = {kInt, 2, 1},
                                .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  OK(cuMemcpy3DBatchAsync(1, &column, 0, stream));
  OK(cuStreamSynchronize(stream));
  EXPECT_EQ(download(target, 6), (Ints{6, 7, 8, 6, 0, 7}));
}

TEST_F(Pools, ReuseOnlyInStreamOrder) {
  CUstream stream = create_stream();
  int* seen = pinned_ints(1);
  CUdeviceptr first = 0;
  CUdeviceptr elsewhere = 0;
  CUdeviceptr again = 0;
  Gate gate(stream);
  OK(cuMemAllocAsync(&first, 1 << 20, stream));
  OK(cuMemsetD32Async(first, 3, 1, stream));
  OK(cuMemcpyDtoHAsync(seen, first, kInt, stream));
  OK(cuMemFreeAsync(first, stream));
  OK(cuMemAllocAsync(&elsewhere, 1 << 20, nullptr));
  EXPECT_NE(elsewhere, first);
  OK(cuMemAllocAsync(&again, 1 << 20, stream));
  EXPECT_EQ(again, first);
  gate.open();
  OK(cuMemFreeAsync(again, stream));
  OK(cuMemFree(elsewhere));
  EXPECT_EQ(*seen, 3);
}

TEST_F(Pools, KeepMemoryUpToTheirThreshold) {
  const CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemoryPool pool = nullptr;
  OK(cuMemPoolCreate(&pool, &properties));
  const auto get = [&](CUmemPool_attribute attribute) {
    cuuint64_t value = 1;
    EXPECT_OK(cuMemPoolGetAttribute(pool, attribute, &value));
    return value;
  };
  cuuint64_t threshold = UINT64_MAX;
  OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
  CUdeviceptr address = 0;
  OK(cuMemAllocFromPoolAsync(&address, 4096, pool, nullptr));
  EXPECT_EQ(get(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 4096U);
  OK(cuMemFreeAsync(address, nullptr));
  OK(cuCtxSynchronize());
  EXPECT_EQ(get(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0U);
  EXPECT_GE(get(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 4096U);
  OK(cuMemPoolTrimTo(pool, 0));
  EXPECT_EQ(get(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0U);

  OK(cuMemAllocFromPoolAsync(&address, 4096, pool, nullptr));
  OK(cuMemPoolDestroy(pool));
  OK(cuMemsetD8(address, 1, 4096));
  OK(cuMemFree(address));
  OK(cuDeviceGetDefaultMemPool(&pool, 0));
  FAILS(cuMemPoolDestroy(pool), INVALID_VALUE);
}

}  // namespace
