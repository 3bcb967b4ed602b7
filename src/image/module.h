// One or more indexed PTX units, linked by name.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "image/digest.h"
#include "image/kernel.h"
#include "image/metadata.h"
#include "image/unit_index.h"

namespace heddle::image {

/// It never changes once made, and holds no text of any function. Kernels and variables are named by their place in
/// kernels() and variables().
class Module {
 public:
  /// Throws InvalidPtx for a name with two strong definitions, or an initial value that needs an undefined one.
  explicit Module(std::vector<UnitIndex> units);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  std::span<const KernelEntry> kernels() const { return kernels_; }
  std::span<const VariableEntry> variables() const { return variables_; }
  std::optional<uint32_t> find_kernel(std::string_view name) const;
  std::optional<uint32_t> find_variable(std::string_view name) const;
  /// Throws InvalidPtx if no unit defines the variable.
  uint32_t resolve(const SymbolRef& variable) const;

  /// `text_of` gives the text of a unit. It is called at most once for each, and may drop the text at the next call.
  KernelSource source(uint32_t kernel, const std::function<std::string_view(uint32_t)>& text_of) const;
  /// Stands for source(), line numbers aside, and needs no text.
  Digest source_digest(uint32_t kernel) const;
  /// The length of the functions in source().
  uint64_t source_bytes(uint32_t kernel) const;

 private:
  /// A function or a variable of a unit.
  struct Place {
    uint32_t unit = 0;
    bool is_function = false;
    uint32_t number = 0;
    auto operator<=>(const Place&) const = default;
  };
  struct Piece;
  using Names = std::unordered_map<std::string_view, Place>;

  const FunctionSymbol& function(Place place) const { return units_[place.unit].functions[place.number]; }
  const VariableSymbol& variable(Place place) const { return units_[place.unit].variables[place.number]; }
  const std::string& name(Place place) const;
  /// Extern for anything that is only declared.
  ptx::Linkage linkage(Place place) const;
  /// The definition that a declaration stands for, or the declaration itself if there is none.
  Place definition(Place place) const;

  void add_name(Place place);
  void add_variables();
  void add_kernels();
  Relocation relocate(uint32_t unit, const ptx::AddressValue& address);
  uint64_t take_address(Place declaration);

  std::set<Place> reach(Place kernel) const;
  Piece piece(Place place, Place kernel) const;
  KernelSource assemble(uint32_t kernel, const std::function<SourcePiece(uint32_t, const Piece&)>& render) const;

  std::vector<UnitIndex> units_;
  std::vector<Names> unit_names_;
  Names visible_;
  std::map<Place, uint64_t> function_ids_;
  std::set<uint64_t> used_ids_;

  std::vector<KernelEntry> kernels_;
  std::vector<Place> kernel_places_;  // Sorted.
  std::vector<VariableEntry> variables_;
  std::vector<Place> variable_places_;  // Sorted.
};

}  // namespace heddle::image
