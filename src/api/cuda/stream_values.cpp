// Streams that write a word of memory, or wait for one.

#include <chrono>
#include <span>
#include <thread>

#include "api/cuda/common.h"
#include "runtime/memory.h"
#include "runtime/transfer.h"

using namespace heddle;
using namespace heddle::cuda;

namespace {

/// An operation whose arguments have been checked.
using Operation = std::function<void(Stream&)>;

template <typename Word>
std::shared_ptr<Mapping> mapping_of_word(Address address, Access access) {
  require(address % sizeof(Word) == 0, "the address is not aligned to its word");
  std::shared_ptr<Mapping> mapping = memory::get(address, sizeof(Word));
  memory::check_access(*mapping, address, sizeof(Word), access);
  return mapping;
}

template <typename Word>
bool satisfies(Word found, Word value, unsigned condition) {
  switch (condition) {
    case CU_STREAM_WAIT_VALUE_GEQ: return static_cast<std::make_signed_t<Word>>(found - value) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ: return found == value;
    case CU_STREAM_WAIT_VALUE_AND: return (found & value) != 0;
    default: return static_cast<Word>(~(found | value)) != 0;
  }
}

template <typename Word>
Operation wait_value(Address address, Word value, unsigned flags) {
  if (flags & CU_STREAM_WAIT_VALUE_FLUSH) fail(Status::NotSupported, "flushing remote writes is not implemented");
  require(flags <= CU_STREAM_WAIT_VALUE_NOR, "unknown flags");
  return [=, mapping = mapping_of_word<Word>(address, Access::Read)](Stream& stream) {
    // After a fault, the work that would have written the word is dropped.
    stream.call_host([address, value, flags, mapping, session = &stream.context().session()] {
      const std::atomic_ref word(*reinterpret_cast<Word*>(address));
      while (!satisfies(word.load(), value, flags) && !session->fault()) {
        std::this_thread::sleep_for(std::chrono::microseconds(20));
      }
    });
  };
}

template <typename Word>
Operation write_value(Address address, Word value, unsigned flags) {
  require(flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER, "unknown flags");
  mapping_of_word<Word>(address, Access::ReadWrite);
  return [=](Stream& stream) {
    const auto source = std::make_shared<Word>(value);
    copy(stream, {{address}, true}, {{number(source.get())}}, {sizeof(Word)}, Ordering::InStream);
    stream.keep_until_done(source, sizeof(Word));
  };
}

Operation operation_of(const CUstreamBatchMemOpParams& parameters) {
  const auto& wait = parameters.waitValue;
  const auto& write = parameters.writeValue;
  switch (parameters.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32: return wait_value(wait.address, wait.value, wait.flags);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64: return wait_value(wait.address, wait.value64, wait.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32: return write_value(write.address, write.value, write.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64: return write_value(write.address, write.value64, write.flags);
    case CU_STREAM_MEM_OP_BARRIER: return [](Stream&) {};  // Each command of a stream ends before the next begins.
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES: fail(Status::NotSupported, "flushing remote writes is not implemented");
    default: fail(Status::InvalidValue, "unknown memory operation {}", static_cast<int>(parameters.operation));
  }
}

}  // namespace

HEDDLE_API CUresult heddle_cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                                  unsigned flags) {
  return call([&] { wait_value(address, value, flags)(*stream_of(stream)); });
}
HEDDLE_ALIAS(cuStreamWaitValue32, cuStreamWaitValue32_v2);

HEDDLE_API CUresult heddle_cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                                  unsigned flags) {
  return call([&] { wait_value(address, value, flags)(*stream_of(stream)); });
}
HEDDLE_ALIAS(cuStreamWaitValue64, cuStreamWaitValue64_v2);

HEDDLE_API CUresult heddle_cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                                   unsigned flags) {
  return call([&] { write_value(address, value, flags)(*stream_of(stream)); });
}
HEDDLE_ALIAS(cuStreamWriteValue32, cuStreamWriteValue32_v2);

HEDDLE_API CUresult heddle_cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                                   unsigned flags) {
  return call([&] { write_value(address, value, flags)(*stream_of(stream)); });
}
HEDDLE_ALIAS(cuStreamWriteValue64, cuStreamWriteValue64_v2);

HEDDLE_API CUresult heddle_cuStreamBatchMemOp_v2(CUstream handle, unsigned count, CUstreamBatchMemOpParams* list,
                                                 unsigned flags) {
  return call([&] {
    require(flags == 0 && count < 256 && (list || count == 0), "a batch has up to 255 operations, and no flags");
    const std::shared_ptr<Stream> stream = stream_of(handle);
    std::vector<Operation> operations;
    for (const CUstreamBatchMemOpParams& each : std::span(list, count)) operations.push_back(operation_of(each));
    for (const Operation& operation : operations) operation(*stream);
  });
}
HEDDLE_ALIAS(cuStreamBatchMemOp, cuStreamBatchMemOp_v2);
