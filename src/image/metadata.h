// What a module's PTX says about its kernels and variables, known without compiling anything.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "image/kernel.h"

namespace heddle::image {

struct Parameter {
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct KernelEntry {
  std::string name;
  uint32_t unit = 0;
  std::vector<Parameter> parameters;
  uint32_t parameter_bytes = 0;          ///< Where the last parameter ends.
  std::optional<Dim3> max_threads;       ///< `.maxntid`
  std::optional<Dim3> required_threads;  ///< `.reqntid`
  uint32_t static_shared_bytes = 0;      ///< Of the kernel and all that it can call. Launches use KernelInfo's figure.
  uint32_t local_bytes = 0;              ///< The same, for each thread.
  uint32_t target = 0;                   ///< 86 for `.target sm_86`
  uint32_t version = 0;                  ///< 90 for `.version 9.0`
};

/// A place in a variable's initial value that holds an address. Write `size` bytes of
/// `(base + addend) >> shift` at `offset`, where `base` is the address of `variable`, or else `function_id`.
struct Relocation {
  uint64_t offset = 0;
  uint32_t size = 8;
  uint32_t shift = 0;                ///< Not 0 only in the byte-mask form, `0xFF00(name)`.
  std::optional<uint32_t> variable;  ///< An index into the module's variables.
  uint64_t function_id = 0;
  int64_t addend = 0;
  bool generic = false;  ///< Written as `generic(name)`.
};

/// A definition in the global or constant state space.
struct VariableEntry {
  std::string name;
  uint32_t unit = 0;
  bool constant = false;
  bool managed = false;
  uint64_t size = 0;
  uint32_t alignment = 1;
  std::string initial;  ///< The first bytes of the value. The rest is zero.
  std::vector<Relocation> relocations;
};

}  // namespace heddle::image
