#include "runtime/code/program.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/log.h"
#include "base/platform/disk.h"
#include "base/platform/host_memory.h"
#include "image/module.h"
#include "image/protocol.h"
#include "image/serial.h"
#include "runtime/code/compile_pool.h"
#include "runtime/code/compiler_file.h"
#include "runtime/code/stored_unit.h"

namespace heddle::code {
namespace {

using image::BlockShape;
using image::Digest;

/// A kernel gets code of its own for this many block sizes. Further sizes share one of two general variants.
constexpr size_t kMostExactShapes = 4;
/// From this much PTX, a compile takes seconds.
constexpr uint64_t kLargeKernelBytes = 40'000;

std::vector<image::UnitIndex> index_all(const std::vector<StoredUnit>& units) {
  std::vector<image::UnitIndex> indexes;
  indexes.reserve(units.size());
  for (const StoredUnit& unit : units) indexes.push_back(unit.index());
  return indexes;
}

class PtxProgram final : public Program {
 public:
  explicit PtxProgram(std::vector<StoredUnit> units) : units_(std::move(units)), module_(index_all(units_)) {}

  std::span<const image::KernelEntry> kernels() const override { return module_.kernels(); }
  std::optional<uint32_t> find_kernel(std::string_view name) const override { return module_.find_kernel(name); }
  std::span<const image::VariableEntry> variables() const override { return module_.variables(); }
  std::optional<uint32_t> find_variable(std::string_view name) const override { return module_.find_variable(name); }
  uint32_t resolve(const image::SymbolRef& variable) const override { return module_.resolve(variable); }

  Compiled compile(uint32_t kernel, const Machine& machine, const LaunchFacts& launch) override {
    return naming(kernel, [&] { return finish(choose(kernel, machine, launch), true); });
  }

  Compiled compile_shape(uint32_t kernel, const Machine& machine, const BlockShape& shape) override {
    return naming(kernel, [&] { return finish(look_up(kernel, machine, {shape}), false); });
  }

  void begin_compile(uint32_t kernel, const Machine& machine, const LaunchFacts& launch) override {
    try {
      if (const Variant variant = choose(kernel, machine, launch); !variant.cached) begin(variant);
    } catch (const Error&) {
      return;  // compile() will meet it again.
    }
  }

  bool is_cached(uint32_t kernel, const Machine& machine, const BlockShape& shape) override {
    return naming(kernel, [&] { return look_up(kernel, machine, {shape}).cached != nullptr; });
  }

 private:
  struct Variant {
    uint32_t kernel;
    const Machine* machine;
    Scope scope;
    Digest key;
    KernelPointer cached;
  };

  template <typename Body>
  std::invoke_result_t<Body> naming(uint32_t kernel, const Body& body) const {
    try {
      return body();
    } catch (const Error& error) {
      throw Error(error.status(), image::about_kernel(kernels()[kernel].name, error));
    }
  }

  Variant look_up(uint32_t kernel, const Machine& machine, Scope scope) const {
    if (scope.block.kind != BlockShape::Kind::Exact) scope.block.size = {};
    const Digest key =
        image::digest_of(image::serialize(module_.source_digest(kernel), compiler_file().build, machine, scope));
    return {kernel, &machine, scope, key, cached_kernel(key)};
  }

  /// Anything cached comes before any compile, so a second run compiles nothing, in whatever order its sizes come.
  Variant choose(uint32_t kernel, const Machine& machine, const LaunchFacts& launch) {
    Variant exact = look_up(kernel, machine, {{BlockShape::Kind::Exact, launch.block}});
    if (exact.cached) {
      admit_exact(kernel, launch.block);
      return exact;
    }
    const BlockShape rows{BlockShape::Kind::WholeWarpRows};
    const bool whole_rows = fits(rows, launch.block);
    Variant general = look_up(kernel, machine, {whole_rows ? rows : BlockShape{}});
    if (general.cached) return general;
    if (module_.source_bytes(kernel) < kLargeKernelBytes) return admit_exact(kernel, launch.block) ? exact : general;

    if (whole_rows) {
      if (Variant any = look_up(kernel, machine, {}); any.cached) return any;
    }
    Variant stopgap = look_up(kernel, machine, {.stopgap = true});
    if (launch.small) return stopgap.cached || !whole_rows ? stopgap : general;
    if (whole_rows) return general;
    if (admit_exact(kernel, launch.block)) return exact;
    if (!stopgap.cached) return general;
    // It is the same code. The copy lets a later run find it before it counts exact sizes, in whatever order they come.
    cache_kernel(general.key, *(general.cached = stopgap.cached));
    return general;
  }

  bool admit_exact(uint32_t kernel, const image::Dim3& block) {
    const std::lock_guard lock(mutex_);
    std::vector<image::Dim3>& blocks = exact_blocks_[kernel];
    if (std::ranges::find(blocks, block) != blocks.end()) return true;
    if (blocks.size() == kMostExactShapes) return false;
    blocks.push_back(block);
    return true;
  }

  std::shared_ptr<CompileJob> begin(const Variant& variant) {
    {
      const std::lock_guard lock(mutex_);
      const auto found = jobs_.find(variant.key);
      if (found != jobs_.end() && !is_worth_retrying(*found->second)) return found->second;
    }
    std::shared_ptr<CompileJob> job = begin_job(variant.key, [&] {
      std::shared_ptr<const image::UnitText> text;
      const auto text_of = [&](uint32_t unit) { return (text = units_[unit].text())->view(); };
      return image::CompileRequest{module_.source(variant.kernel, text_of), variant.machine->target,
                                   variant.scope.block};
    });
    const std::lock_guard lock(mutex_);
    return jobs_[variant.key] = std::move(job);
  }

  Compiled finish(const Variant& variant, bool show_progress) {
    Compiled compiled{variant.scope, variant.cached ? variant.cached : finish_job(begin(variant), show_progress)};
    const std::lock_guard lock(mutex_);
    jobs_.erase(variant.key);
    return compiled;
  }

  const std::vector<StoredUnit> units_;
  const image::Module module_;
  std::mutex mutex_;
  std::map<uint32_t, std::vector<image::Dim3>> exact_blocks_;
  /// Until someone takes the result. A failed job stays, so that each further launch fails without a compile.
  std::map<Digest, std::shared_ptr<CompileJob>> jobs_;
};

/// `address` is that of the first image.
std::shared_ptr<Program> make_program(std::span<const image::Region> images, const void* address,
                                      const LoadOptions& options) {
  const auto origin = [&] {
    const std::string file = options.origin.empty() ? platform::file_holding(address) : options.origin;
    return file.empty() ? "a module in the program's memory" : file;
  };
  try {
    image::Contents contents;
    for (const image::Region& image : images) image::find_ptx(image, options.capability, contents);
    if (!contents.units.empty()) {
      if (contents.units_without_ptx != 0) {
        report_once(image::explain_missing_ptx("a linked part of " + origin()));
      }
      std::vector<StoredUnit> units;
      units.reserve(contents.units.size());
      for (const image::Payload& payload : contents.units) units.emplace_back(payload, options.preserved);
      return std::make_shared<PtxProgram>(std::move(units));
    }
  } catch (const Error& error) {
    fail(error.status(), "cannot load the device code of {}: {}", origin(), error.what());
  }
  throw Error(Status::NoBinaryForGpu, image::explain_missing_ptx(origin()));
}

}  // namespace

std::shared_ptr<Program> Program::load(const void* image, const LoadOptions& options) {
  const image::Region region = image::Region::at(image);
  return make_program({&region, 1}, image, options);
}

std::shared_ptr<Program> Program::load_bytes(std::string_view image, const LoadOptions& options) {
  return link({&image, 1}, options);
}

std::shared_ptr<Program> Program::load_file(const std::string& path, const LoadOptions& options) {
  const platform::FileView file(path);
  return load_bytes(file.bytes(), {options.capability, false, options.origin.empty() ? path : options.origin});
}

std::shared_ptr<Program> Program::link(std::span<const std::string_view> images, const LoadOptions& options) {
  if (images.empty()) fail(Status::InvalidValue, "linking needs at least one image");
  const std::vector<image::Region> regions(images.begin(), images.end());
  return make_program(regions, images[0].data(), options);
}

}  // namespace heddle::code
