// Advice about managed memory. Host and device share every page, so advice is only kept for reading back.

#include <algorithm>

#include "api/cuda/batch.h"
#include "api/cuda/common.h"
#include "runtime/memory.h"

using namespace heddle;
using namespace heddle::cuda;

namespace {

static_assert(Advice::kHost == CU_DEVICE_CPU && Advice::kNowhere == CU_DEVICE_INVALID);

std::shared_ptr<Mapping> managed_range(Address address, uint64_t bytes) {
  require(bytes != 0, "the range is empty");
  std::shared_ptr<Mapping> mapping = memory::get(address, bytes);
  require(mapping->kind == MemoryKind::Managed, "the memory is not managed");
  return mapping;
}

CUmemLocation location_of(CUdevice device) {
  return {device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

int place_of(const CUmemLocation& location) {
  switch (location.type) {
    case CU_MEM_LOCATION_TYPE_DEVICE: return device_at(location.id).ordinal();
    case CU_MEM_LOCATION_TYPE_HOST:
    case CU_MEM_LOCATION_TYPE_HOST_NUMA:
    case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT: return Advice::kHost;
    default: fail(Status::InvalidValue, "unknown kind of location {}", static_cast<int>(location.type));
  }
}

int type_of(int place) {
  if (place == Advice::kNowhere) return CU_MEM_LOCATION_TYPE_INVALID;
  return location_of(place).type;
}

uint64_t access_bit(int place) { return uint64_t{1} << (place - Advice::kHost); }

std::function<void(Advice&)> edit_for(CUmem_advise advice, const CUmemLocation& location) {
  switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY: return [](Advice& page) { page.read_mostly = true; };
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY: return [](Advice& page) { page.read_mostly = false; };
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
      return [place = place_of(location)](Advice& page) { page.preferred = place; };
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: return [](Advice& page) { page.preferred = Advice::kNowhere; };
    case CU_MEM_ADVISE_SET_ACCESSED_BY:
      return [bit = access_bit(place_of(location))](Advice& page) { page.accessed_by |= bit; };
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
      return [bit = access_bit(place_of(location))](Advice& page) { page.accessed_by &= ~bit; };
    default: fail(Status::InvalidValue, "unknown advice {}", static_cast<int>(advice));
  }
}

void prefetch(Address address, uint64_t bytes, const CUmemLocation& location) {
  const int place = place_of(location);
  managed_range(address, bytes)->advice.change(address, bytes, [&](Advice& page) { page.last_prefetch = place; });
}

int single_attribute(const Advice& advice, CUmem_range_attribute attribute) {
  switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: return advice.read_mostly;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: return advice.preferred;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: return type_of(advice.preferred);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: return advice.last_prefetch;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: return type_of(advice.last_prefetch);
    default: fail(Status::InvalidValue, "unknown range attribute {}", static_cast<int>(attribute));
  }
}

void get_range_attribute(const Advice& advice, CUmem_range_attribute attribute, void* data, size_t bytes) {
  require(data && bytes != 0 && bytes % sizeof(int) == 0, "the output must be a whole number of ints");
  const std::span<int> out(static_cast<int*>(data), bytes / sizeof(int));
  if (attribute != CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) {
    require(out.size() == 1, "the output must be one int");
    out[0] = single_attribute(advice, attribute);
    return;
  }
  auto next = out.begin();
  for (int place = Advice::kHost; place < static_cast<int>(devices().size()) && next != out.end(); ++place) {
    if (advice.accessed_by & access_bit(place)) *next++ = place;
  }
  std::fill(next, out.end(), CU_DEVICE_INVALID);
}

}  // namespace

HEDDLE_API CUresult heddle_cuMemAdvise_v2(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                                          CUmemLocation location) {
  return call([&] { managed_range(address, bytes)->advice.change(address, bytes, edit_for(advice, location)); });
}

HEDDLE_API CUresult heddle_cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device) {
  return heddle_cuMemAdvise_v2(address, bytes, advice, location_of(device));
}

HEDDLE_API CUresult heddle_cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, CUmemLocation location,
                                                 unsigned flags, CUstream stream) {
  return call([&] {
    stream_of(stream);
    require(flags == 0, "the flags must be 0");
    prefetch(address, bytes, location);
  });
}

HEDDLE_API CUresult heddle_cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream) {
  return heddle_cuMemPrefetchAsync_v2(address, bytes, location_of(device), 0, stream);
}

HEDDLE_API CUresult heddle_cuMemPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count,
                                                   CUmemLocation* locations, size_t* firsts, size_t location_count,
                                                   unsigned long long flags, CUstream stream) {
  return call([&] {
    stream_of(stream);
    require(addresses && sizes && locations && flags == 0, "a list is null, or the flags are not 0");
    const BatchRuns runs(count, firsts, location_count);
    for (size_t i = 0; i < count; ++i) prefetch(addresses[i], sizes[i], locations[runs.of(i)]);
  });
}

HEDDLE_API CUresult heddle_cuMemRangeGetAttributes(void** data, size_t* sizes, CUmem_range_attribute* attributes,
                                                   size_t count, CUdeviceptr address, size_t bytes) {
  return call([&] {
    require(data && sizes && attributes && count != 0, "no attributes were asked for");
    const Advice advice = managed_range(address, bytes)->advice.common(address, bytes);
    for (size_t i = 0; i < count; ++i) get_range_attribute(advice, attributes[i], data[i], sizes[i]);
  });
}

HEDDLE_API CUresult heddle_cuMemRangeGetAttribute(void* data, size_t size, CUmem_range_attribute attribute,
                                                  CUdeviceptr address, size_t bytes) {
  return heddle_cuMemRangeGetAttributes(&data, &size, &attribute, 1, address, bytes);
}

// With concurrent managed access, attaching restricts nobody.
HEDDLE_API CUresult heddle_cuStreamAttachMemAsync(CUstream handle, CUdeviceptr address, size_t bytes, unsigned flags) {
  return call([&] {
    const std::shared_ptr<Stream> stream = stream_of(handle);
    require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST || flags == CU_MEM_ATTACH_SINGLE,
            "unknown flags");
    require(flags != CU_MEM_ATTACH_SINGLE || stream->role() != Stream::Role::Legacy,
            "memory cannot be attached to the legacy stream alone");
    const std::shared_ptr<Mapping> mapping = managed_range(address, 1);
    require(address == mapping->base && (bytes == 0 || bytes == mapping->bytes), "only a whole allocation is attached");
  });
}
