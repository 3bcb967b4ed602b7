#include "image/module.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "image/serial.h"

namespace heddle::image {
namespace {

using ptx::Linkage;
using ptx::Space;

template <typename T>
std::optional<uint32_t> position(const std::vector<T>& sorted, const T& value) {
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), value);
  if (found == sorted.end() || *found != value) return std::nullopt;
  return found - sorted.begin();
}

/// A visible name, or else the first unit's private one, among `sorted`.
template <typename Names, typename Place>
std::optional<uint32_t> find_among(const std::vector<Place>& sorted, const Names& visible,
                                   const std::vector<Names>& units, std::string_view name) {
  const auto find_in = [&](const Names& names) {
    const auto found = names.find(name);
    return found == names.end() ? std::nullopt : position(sorted, found->second);
  };
  std::optional<uint32_t> result = find_in(visible);
  for (size_t i = 0; !result && i < units.size(); ++i) result = find_in(units[i]);
  return result;
}

uint32_t saturate(uint64_t bytes) { return std::min<uint64_t>(bytes, INT32_MAX); }

}  // namespace

/// One declaration: `before`, then a stretch of the unit's text, then `after`.
struct Module::Piece {
  std::string before;
  Span span;
  std::string after;
};

Module::Module(std::vector<UnitIndex> units) : units_(std::move(units)), unit_names_(units_.size()) {
  for (uint32_t unit = 0; unit < units_.size(); ++unit) {
    for (uint32_t i = 0; i < units_[unit].variables.size(); ++i) add_name({unit, false, i});
    for (uint32_t i = 0; i < units_[unit].functions.size(); ++i) add_name({unit, true, i});
  }
  for (uint32_t unit = 0; unit < units_.size(); ++unit) {
    for (uint32_t i = 0; i < units_[unit].functions.size(); ++i) {
      if (units_[unit].functions[i].address_taken) take_address({unit, true, i});
    }
  }
  add_variables();
  add_kernels();
}

const std::string& Module::name(Place place) const {
  return place.is_function ? function(place).name : variable(place).definition.variable.name;
}

Linkage Module::linkage(Place place) const {
  if (!place.is_function) return variable(place).definition.variable.linkage;
  const FunctionSymbol& symbol = function(place);
  if (!symbol.whole && !symbol.alias_of) return Linkage::Extern;
  return symbol.linkage == Linkage::Extern ? Linkage::Visible : symbol.linkage;
}

Module::Place Module::definition(Place place) const {
  if (linkage(place) == Linkage::Private) return place;
  const auto found = visible_.find(name(place));
  return found != visible_.end() && found->second.is_function == place.is_function ? found->second : place;
}

void Module::add_name(Place place) {
  unit_names_[place.unit].emplace(name(place), place);
  const Linkage own = linkage(place);
  if (own == Linkage::Private || own == Linkage::Extern) return;
  const auto [entry, is_new] = visible_.emplace(name(place), place);
  if (is_new) return;
  Place& held = entry->second;
  if (held.is_function != place.is_function || (own == Linkage::Visible && linkage(held) == Linkage::Visible)) {
    fail(Status::InvalidPtx, "'{}' is defined in two of the linked PTX units", name(place));
  }
  const bool larger_common =
      own == Linkage::Common && linkage(held) == Linkage::Common && !place.is_function &&
      ptx::size_of(variable(place).definition.variable) > ptx::size_of(variable(held).definition.variable);
  if (own == Linkage::Visible || larger_common) held = place;
}

uint64_t Module::take_address(Place declaration) {
  const Place place = definition(declaration);
  uint64_t& id = function_ids_[place];
  if (id != 0) return id;
  // An id comes from the name, so that a pointer from another module is not mistaken for a different function. It is
  // aligned like real code, since C++ marks a pointer to a virtual member by its lowest bit.
  constexpr uint64_t kAlignment = 16;
  constexpr uint64_t kFirst = uint64_t{1} << 46;
  id = kFirst + digest_of(name(place)).low % kFirst / kAlignment * kAlignment;
  while (!used_ids_.insert(id).second) id += kAlignment;
  return id;
}

Relocation Module::relocate(uint32_t unit, const ptx::AddressValue& address) {
  Relocation relocation{.offset = address.offset,
                        .size = address.size,
                        .shift = address.shift,
                        .addend = address.addend,
                        .generic = address.generic};
  const auto found = unit_names_[unit].find(address.name);
  if (found != unit_names_[unit].end() && found->second.is_function) {
    relocation.function_id = take_address(found->second);
  } else {
    relocation.variable = resolve({unit, address.name});
  }
  return relocation;
}

void Module::add_variables() {
  for (uint32_t unit = 0; unit < units_.size(); ++unit) {
    for (uint32_t i = 0; i < units_[unit].variables.size(); ++i) {
      const Place place{unit, false, i};
      const Space space = variable(place).definition.variable.space;
      if ((space == Space::Global || space == Space::Const) && linkage(place) != Linkage::Extern &&
          definition(place) == place) {
        variable_places_.push_back(place);
      }
    }
  }
  for (const Place place : variable_places_) {
    auto& [declared, initial] = units_[place.unit].variables[place.number].definition;
    VariableEntry entry{.name = declared.name,
                        .unit = place.unit,
                        .constant = declared.space == Space::Const,
                        .managed = declared.managed,
                        .size = ptx::size_of(declared),
                        .alignment = ptx::alignment_of(declared),
                        .initial = std::move(initial.bytes)};
    for (const ptx::AddressValue& address : initial.addresses) {
      entry.relocations.push_back(relocate(place.unit, address));
    }
    variables_.push_back(std::move(entry));
  }
}

void Module::add_kernels() {
  for (uint32_t unit = 0; unit < units_.size(); ++unit) {
    for (uint32_t i = 0; i < units_[unit].functions.size(); ++i) {
      const Place place{unit, true, i};
      const FunctionSymbol& symbol = function(place);
      if (!symbol.kernel || !symbol.whole || definition(place) != place) continue;
      uint64_t shared = 0;
      uint64_t local = 0;
      for (const Place used : reach(place)) {
        if (definition(used) != used) continue;
        if (!used.is_function) {
          const ptx::Variable& declared = variable(used).definition.variable;
          if (declared.space == Space::Shared && ptx::size_of(declared) != 0) shared = ptx::place(declared, shared);
        } else if (used == place || !function(used).kernel) {
          shared += function(used).uses.shared_bytes;
          local += function(used).uses.local_bytes;
        }
      }
      KernelEntry& entry = kernels_.emplace_back(*symbol.kernel);
      entry.name = symbol.name;
      entry.unit = unit;
      entry.static_shared_bytes = saturate(shared);
      entry.local_bytes = saturate(local);
      entry.target = units_[unit].header.target;
      entry.version = units_[unit].header.version;
      kernel_places_.push_back(place);
    }
  }
}

std::optional<uint32_t> Module::find_kernel(std::string_view name) const {
  return find_among(kernel_places_, visible_, unit_names_, name);
}

std::optional<uint32_t> Module::find_variable(std::string_view name) const {
  return find_among(variable_places_, visible_, unit_names_, name);
}

uint32_t Module::resolve(const SymbolRef& variable) const {
  const Names& names = unit_names_.at(variable.unit);
  if (const auto found = names.find(variable.name); found != names.end()) {
    if (const auto number = position(variable_places_, definition(found->second))) return *number;
  }
  fail(Status::InvalidPtx, "the PTX uses '{}', but defines no global or constant variable of that name", variable.name);
}

std::set<Module::Place> Module::reach(Place kernel) const {
  std::set<Place> reached;
  std::vector<Place> pending{kernel};
  bool has_pointer_targets = false;
  while (!pending.empty()) {
    const Place place = pending.back();
    pending.pop_back();
    if (!reached.insert(place).second) continue;
    if (const Place defined = definition(place); defined != place) {
      pending.push_back(defined);
      continue;
    }
    // Another kernel can only be named, never called.
    if (!place.is_function || (function(place).kernel && place != kernel)) continue;
    const BodyUses& uses = function(place).uses;
    for (const uint32_t number : uses.variables) pending.push_back({place.unit, false, number});
    for (const uint32_t number : uses.functions) pending.push_back({place.unit, true, number});
    if (uses.calls_indirectly && !std::exchange(has_pointer_targets, true)) {
      for (const auto& [target, id] : function_ids_) {
        if (!function(target).kernel && linkage(target) != Linkage::Extern) pending.push_back(target);
      }
    }
  }
  return reached;
}

Module::Piece Module::piece(Place place, Place kernel) const {
  const bool overridden = definition(place) != place;
  if (!place.is_function) {
    ptx::Variable declared = variable(place).definition.variable;
    if (overridden) declared.linkage = Linkage::Extern;
    return {.before = ptx::to_text(declared), .span = {.line = declared.line}};
  }
  const FunctionSymbol& symbol = function(place);
  if (overridden || linkage(place) == Linkage::Extern || (symbol.kernel && place != kernel)) {
    return {".extern ", symbol.signature, "\n;"};
  }
  const std::string before = fmt::format("{} ", ptx::to_text(linkage(place)));
  if (symbol.alias_of) {
    return {before, symbol.signature,
            fmt::format("\n; .alias {}, {};", symbol.name, name({place.unit, true, *symbol.alias_of}))};
  }
  if (!symbol.uses.clashing_variable.empty()) {
    fail(Status::NotSupported,
         "'{}' declares the static variable '{}', and Heddle needs its name to be unique in the PTX", symbol.name,
         symbol.uses.clashing_variable);
  }
  return {before, *symbol.whole, ""};
}

KernelSource Module::assemble(uint32_t kernel, const std::function<SourcePiece(uint32_t, const Piece&)>& render) const {
  const Place root = kernel_places_.at(kernel);
  KernelSource source{.kernel = {root.unit, name(root)}};
  source.units.resize(units_.size());
  for (const Place place : reach(root)) {
    if (!place.is_function && variable(place).in_function) continue;
    std::vector<SourcePiece>& pieces = source.units[place.unit];
    if (pieces.empty()) pieces.push_back(units_[place.unit].header_text);
    pieces.push_back(render(place.unit, piece(place, root)));
    if (const auto id = function_ids_.find(place); id != function_ids_.end()) {
      source.function_ids.push_back({{place.unit, name(place)}, id->second});
    }
  }
  return source;
}

KernelSource Module::source(uint32_t kernel, const std::function<std::string_view(uint32_t)>& text_of) const {
  std::optional<uint32_t> current;
  std::string_view text;
  return assemble(kernel, [&](uint32_t unit, const Piece& piece) {
    if (piece.span.size == 0) return SourcePiece{piece.span.line, piece.before};
    if (std::exchange(current, unit) != unit) text = text_of(unit);
    const std::string_view cut = text.substr(std::min<size_t>(piece.span.offset, text.size()), piece.span.size);
    // Else code from one text would enter the cache under the key of another.
    if (digest_of(cut) != piece.span.digest)
      fail(Status::InvalidImage, "the module's image changed after it was loaded");
    return SourcePiece{piece.span.line, piece.before + std::string(cut) + piece.after};
  });
}

uint64_t Module::source_bytes(uint32_t kernel) const {
  uint64_t bytes = 0;
  assemble(kernel, [&](uint32_t, const Piece& piece) {
    bytes += piece.span.size;
    return SourcePiece{};
  });
  return bytes;
}

Digest Module::source_digest(uint32_t kernel) const {
  KernelSource outline = assemble(kernel, [](uint32_t, const Piece& piece) {
    return SourcePiece{0, serialize(piece.before, piece.span.digest, piece.after)};
  });
  for (std::vector<SourcePiece>& pieces : outline.units) {
    if (!pieces.empty()) pieces[0].first_line = 0;
  }
  return digest_of(serialize(outline));
}

}  // namespace heddle::image
