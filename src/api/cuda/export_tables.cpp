// The undocumented function tables that cudart fetches with cuGetExportTable.

#include <cstring>
#include <utility>

#include "api/cuda/common.h"
#include "api/cuda/handshake.h"

using namespace heddle;
using namespace heddle::cuda;

namespace {

enum TableIndex : uint8_t { kRuntime, kToolCallbacks, kToolThread, kStorage, kContextChecks, kHandshake, kTableCount };

constexpr size_t kMostSlots = 13;

struct Table {
  std::string_view id;  ///< The 16 bytes in memory order, in hexadecimal.
  std::array<const void*, kMostSlots> slots;
};

const std::array<Table, kTableCount>& tables();

template <TableIndex kTable, size_t kSlot>
CUresult unknown_slot() {
  return call_any_time(
      [] { fail(Status::NotSupported, "slot {} of export table {} is not implemented", kSlot, tables()[kTable].id); });
}

CUresult get_primary_context(CUcontext* context, CUdevice device) {
  return call([&] { give(context, device_at(device).primary_handle()); });
}

CUresult load_module_with_extras(CUmodule* module, const void* image, void* first, void* second, uint32_t count) {
  if (first || second || count != 0) return unknown_slot<kRuntime, 6>();
  return heddle_cuModuleLoadData(module, image);
}

CUresult load_module_from_container(const void* image, CUmodule* module, void* first, void* second, uint32_t count) {
  if (first || second || count != 0) return unknown_slot<kRuntime, 8>();
  return heddle_cuModuleLoadData(module, image);
}

/// For the slots that prepare NVIDIA's own compilers or ask whether a tool is attached.
int nothing_to_do() { return 0; }

/// Which callbacks tools have switched on: none.
template <size_t kCount>
void get_callback_switches(uint32_t** switches, size_t* count) {
  static std::array<uint32_t, kCount> all_off{};
  *switches = all_off.data();
  *count = kCount;
}

CUresult store_value(CUcontext handle, void* key, void* value, void (*destroy)(CUcontext, void*, void*)) {
  return call([&] {
    const std::shared_ptr<Context> context = context_or_current(handle);
    Context::Stored stored{value};
    if (destroy)
      stored.destroy = [=, owner = context->handle()] { destroy(reinterpret_cast<CUcontext>(owner), key, value); };
    context->store(key, std::move(stored));
  });
}

std::shared_ptr<Context> find_context(CUcontext handle) {
  return handles::find<Context>(handle ? number(handle) : current::handle());
}

CUresult erase_value(CUcontext handle, void* key) {
  return call([&] {
    if (const auto context = find_context(handle)) context->erase(key);
  });
}

// Nearly every runtime call starts here, and a miss is no error to explain.
CUresult find_value(void** value, CUcontext handle, void* key) {
  return call([&] {
    const std::shared_ptr<Context> context = find_context(handle);
    const std::optional<void*> found = context ? context->stored(key) : std::nullopt;
    deref(value) = found.value_or(nullptr);
    return found ? Status::Success : Status::InvalidHandle;
  });
}

CUresult check_context(CUcontext, uint32_t* result, void**) {
  return call([&] { deref(result) = 0; });
}

CUresult shake_hands(uint32_t version, uint64_t seconds, std::array<uint8_t, 16>* reply) {
  return call([&] {
    const auto& own = tables()[kHandshake].slots;
    deref(reply) = answer({version, seconds, tables()[kRuntime].slots.data(), own.data(), own[1]});
  });
}

struct Slot {
  template <typename Function>
  Slot(size_t index, Function* function) : index(index), function(reinterpret_cast<const void*>(function)) {}
  size_t index;
  const void* function;
};

/// Slot 0 holds the table's size in bytes, unless it is given.
template <TableIndex kTable>
Table make_table(std::string_view id, size_t count, std::initializer_list<Slot> known) {
  Table table = [&]<size_t... kSlots>(std::index_sequence<kSlots...>) {
    return Table{id, {reinterpret_cast<const void*>(&unknown_slot<kTable, kSlots>)...}};
  }(std::make_index_sequence<kMostSlots>());
  table.slots[0] = reinterpret_cast<const void*>(count * sizeof(void*));
  for (const Slot& slot : known) table.slots[slot.index] = slot.function;
  return table;
}

const std::array<Table, kTableCount>& tables() {
  static const std::array<Table, kTableCount> all{
      make_table<kRuntime>("6bd5fb6c5bf4e74a8987d93912fd9df9", 13,
                           {{1, heddle_cuModuleLoadData},
                            {2, get_primary_context},
                            {6, load_module_with_extras},
                            {7, nothing_to_do},
                            {8, load_module_from_container},
                            {12, nothing_to_do}}),
      make_table<kToolCallbacks>("a094798c2e742e7493f20800200c0a66", 7,
                                 {{2, get_callback_switches<1024>}, {6, get_callback_switches<14>}}),
      make_table<kToolThread>("42d85a8123f6cb478298f6e78a3aecdc", 4, {}),
      make_table<kStorage>("c693336e1121df11a8c368f355d89593", 4,
                           {{0, store_value}, {1, erase_value}, {2, find_value}}),
      make_table<kContextChecks>("263e88607cd2614392f6bbd5006dfa7e", 4, {{2, check_context}, {3, nothing_to_do}}),
      make_table<kHandshake>("d4082055bde6704b8d34ba123c66e1f2", 3, {{1, shake_hands}}),
  };
  return all;
}

}  // namespace

HEDDLE_API CUresult heddle_cuGetExportTable(const void** out, const CUuuid* id) {
  return call_any_time([&] {
    deref(out) = nullptr;
    std::string wanted;
    for (const char byte : deref(id).bytes) wanted += fmt::format("{:02x}", static_cast<uint8_t>(byte));
    for (const Table& table : tables()) {
      if (table.id == wanted) *out = table.slots.data();
    }
    // Every cudart asks for a table that it does not need, so this must be an error that prints nothing.
    if (!*out) fail(Status::InvalidValue, "there is no export table {}", wanted);
  });
}
