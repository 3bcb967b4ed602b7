// The top level of one PTX unit: what it declares, and what refers to what. Bodies are scanned, not parsed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "image/digest.h"
#include "image/kernel.h"
#include "image/metadata.h"
#include "image/syntax/declaration.h"
#include "image/syntax/directive.h"

namespace heddle::image {

inline constexpr uint32_t kMostParameterBytes = 32764;  // CUDA's own limit since 12.1.

/// A stretch of a unit's text.
struct Span {
  uint32_t offset = 0;
  uint32_t size = 0;
  uint32_t line = 0;
  Digest digest;
};

/// What a function's body needs. Numbers are places in the unit's lists.
struct BodyUses {
  std::vector<uint32_t> functions;
  std::vector<uint32_t> variables;
  bool calls_indirectly = false;
  uint64_t shared_bytes = 0;
  uint64_t local_bytes = 0;
  std::string clashing_variable;  ///< A static variable of the function that has the name of another symbol.
};

struct FunctionSymbol {
  std::string name;
  ptx::Linkage linkage = ptx::Linkage::Private;
  Span signature;             ///< From `.entry` or `.func`.
  std::optional<Span> whole;  ///< The signature with the body, if the unit has that.
  std::optional<uint32_t> alias_of;
  bool address_taken = false;  ///< In a body.
  BodyUses uses;
  std::optional<KernelEntry> kernel;  ///< With only the figures that the signature gives.
};

struct VariableSymbol {
  ptx::Definition definition;
  bool in_function = false;
};

struct UnitIndex {
  ptx::Header header;
  SourcePiece header_text;
  std::vector<FunctionSymbol> functions;
  std::vector<VariableSymbol> variables;
};

/// Throws InvalidPtx or UnsupportedPtxVersion. Most faults inside a body are left for the compiler to find.
UnitIndex index_unit(std::string_view text);

}  // namespace heddle::image
