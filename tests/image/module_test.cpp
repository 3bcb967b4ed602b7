#include "image/module.h"

#include <bit>
#include <cfenv>
#include <cstring>

#include "compiler/ptx/parser.h"
#include "image/serial.h"
#include "support.h"

namespace heddle::image {
namespace {

using Strings = std::vector<std::string>;

/// A module made of texts, by way of the serialised form that the cache holds.
struct Linked {
  Strings texts;
  Module module;

  explicit Linked(const Strings& bodies) : module(index_all(bodies, texts)) {}

  static std::vector<UnitIndex> index_all(const Strings& bodies, Strings& texts) {
    std::vector<UnitIndex> indexes;
    indexes.reserve(bodies.size());
    for (const std::string& body : bodies) {
      indexes.push_back(deserialize<UnitIndex>(serialize(index_unit(texts.emplace_back(kPtxHeader + body)))));
    }
    return indexes;
  }

  KernelSource source(const char* kernel) const {
    return module.source(module.find_kernel(kernel).value(),
                         [&](uint32_t unit) { return std::string_view(texts[unit]); });
  }

  /// The variables, then the functions, that a unit gives to a kernel. A function without a body ends in ';'.
  Strings names(const char* kernel, uint32_t unit = 0) const {
    const ptx::Unit parsed = ptx::parse(source(kernel).units.at(unit));
    Strings result;
    for (const ptx::Variable& one : parsed.variables) result.push_back(one.name);
    for (const ptx::Function& one : parsed.functions) result.push_back(one.name + (one.has_body ? "" : ";"));
    return result;
  }

  const VariableEntry& variable(const char* name) const {
    return module.variables()[module.find_variable(name).value()];
  }
};

template <typename T>
std::vector<T> value_of(const std::string& declaration) {
  const Linked linked({".global " + declaration + ";"});
  const VariableEntry& variable = linked.variable("v");
  EXPECT_LE(variable.initial.size(), variable.size);
  std::vector<T> values(variable.size / sizeof(T));
  std::memcpy(values.data(), variable.initial.data(), variable.initial.size());
  return values;
}

TEST(Module, PacksParametersAndCountsMemory) {
  const Linked linked({R"(
      .shared .align 4 .b8 used[12]; .shared .b8 unused[1000]; .extern .shared .align 16 .b8 dynamic[];
      .func f() { .local .b32 depot[5]; .shared .b32 own; ld .shared .u32 r, [used]; }
      .entry k(.param .u8 a, .param .align 16 .b8 b[20], .param .u64 .ptr .global .align 128 c) .reqntid 8, 4 {
        mov.u32 r, dynamic; call f; })"});
  const KernelEntry& kernel = linked.module.kernels()[0];
  EXPECT_EQ(kernel.parameters.at(1).offset, 16U);
  EXPECT_EQ(kernel.parameters.at(1).size, 20U);
  EXPECT_EQ(kernel.parameters.at(2).offset, 40U);
  EXPECT_EQ(kernel.parameter_bytes, 48U);
  EXPECT_EQ(kernel.required_threads, (Dim3{8, 4, 1}));
  EXPECT_EQ(kernel.static_shared_bytes, 16U);
  EXPECT_EQ(kernel.local_bytes, 20U);
  EXPECT_EQ(kernel.target, 86U);
  EXPECT_EQ(kernel.version, 90U);
}

TEST(Module, EvaluatesInitializers) {
  EXPECT_EQ(value_of<int>(".s32 v[4] = {-1, 2 * WARP_SZ}"), (std::vector{-1, 64, 0, 0}));
  EXPECT_EQ(value_of<int>(".u32 v[3][2] = {{1}, {0, 4}}"), (std::vector{1, 0, 0, 4, 0, 0}));
  EXPECT_EQ(value_of<int>(".v2 .u32 v[] = {{1, 2}, {3}}"), (std::vector{1, 2, 3, 0}));
  EXPECT_EQ(value_of<uint8_t>(".u8 v[] = {0xFF00(0x1234), 255}"), (std::vector<uint8_t>{0x12, 255}));
  EXPECT_EQ(value_of<double>(".f64 v[] = {0.1, 0f3F000000}"), (std::vector{0.1, 0.5}));
  EXPECT_EQ(value_of<uint32_t>(".f32 v[] = {0f7FA00001, -0.0}"), (std::vector<uint32_t>{0x7FA00001, 0x80000000}));
}

TEST(Module, RoundsFloatsToNearestInAnyHostMode) {
  std::fesetround(FE_TOWARDZERO);
  const auto values =
      value_of<float>(".f32 v[] = {0.1, 16777217.0, 16777219.0, 1e-40, 1e-45, 1e-46, 1.99999999, 1e39}");
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(values, (std::vector{0.1F, 16777216.0F, 16777220.0F, 1e-40F, 1e-45F, 0.0F, 2.0F, __builtin_inff()}));
}

TEST(Module, RelocatesAddresses) {
  const Linked linked({R"(.func f() {} .const .u32 c[4];
      .global .u64 p[3] = {generic(c) + 8, f, p}; .global .u8 b[2] = {1, 0xFF0000(c - 4)};)"});
  const auto& pointers = linked.variable("p").relocations;
  EXPECT_EQ(pointers.at(0).variable, linked.module.find_variable("c"));
  EXPECT_TRUE(pointers.at(0).generic);
  EXPECT_EQ(pointers.at(0).addend, 8);
  EXPECT_NE(pointers.at(1).function_id, 0U);
  EXPECT_EQ(pointers.at(1).function_id % 2, 0U) << "an odd id would look like a pointer to a virtual member";
  EXPECT_EQ(pointers.at(2).offset, 16U);
  const Relocation& byte = linked.variable("b").relocations.at(0);
  EXPECT_EQ(std::tuple(byte.offset, byte.size, byte.shift, byte.addend), std::tuple(1, 1, 16, -4));
}

TEST(Module, CutsOutWhatAKernelReaches) {
  const Linked linked({R"(
      .global .u32 a = 1, b, %c; .extern .func vprintf(); .func late();
      .func early() { call.uni late; }
      .func late() { ld.u32 r, [a]; call early; call (r), vprintf, (); }
      .func other(); .alias other, late;
      .entry add() { this is not PTX }
      .entry k() { // b }
        /* b { */ .pragma "b }"; add.u32 r, r, b1; L:call other; ld.u32 r, [%c]; })"});
  EXPECT_EQ(linked.names("k"), (Strings{"a", "%c", "vprintf;", "late", "early", "other;", "k"}));
  EXPECT_TRUE(linked.source("k").function_ids.empty());
  EXPECT_TRUE(fails(Status::InvalidPtx, "line 9:", [&] { linked.names("add"); }));
}

TEST(Module, GivesPointerTargetsOnlyToIndirectCallers) {
  const Linked linked({R"(
      .func in_table() {} .func in_code() {} .func called() {}
      .global .u64 table = in_table;
      .entry takes() { mov.u64 %rd1, in_code; call called; }
      .entry through_register() { call (r), %rd1, (), proto; }
      .entry through_name() { call pointer, proto; })"});
  EXPECT_EQ(linked.names("takes"), (Strings{"in_code", "called", "takes"}));
  EXPECT_EQ(linked.names("through_register"), (Strings{"in_table", "in_code", "through_register"}));
  EXPECT_EQ(linked.names("through_name").size(), 3U);
  const auto ids = linked.source("through_name").function_ids;
  EXPECT_EQ(ids.at(0).id, linked.variable("table").relocations.at(0).function_id);
  EXPECT_EQ(ids.at(1).id, linked.source("takes").function_ids.at(0).id);
}

TEST(Module, LinksUnitsByLinkage) {
  const Linked linked(
      {R"(.global .u32 own = 1; .weak .global .u32 v = 1; .extern .global .u32 missing; .weak .func f() {}
                          .common .global .u32 c[1]; .entry k() { call f; ld.u32 r, [v]; })",
       R"(.global .u32 own = 2; .visible .global .u32 v = 2; .common .global .u32 c[3];
                          .visible .func f() { ld.u32 r, [own]; })"});
  const Module& module = linked.module;
  EXPECT_EQ(module.variables().size(), 4U);
  EXPECT_NE(module.resolve({0, "own"}), module.resolve({1, "own"}));
  EXPECT_EQ(module.variables()[module.resolve({0, "v"})].initial[0], 2);
  EXPECT_EQ(linked.variable("c").size, 12U);
  EXPECT_EQ(linked.names("k", 0), (Strings{"v", "f;", "k"}));
  EXPECT_EQ(linked.names("k", 1), (Strings{"own", "v", "f"}));
  EXPECT_TRUE(fails(Status::InvalidPtx, "'missing'", [&] { module.resolve({0, "missing"}); }));
}

TEST(Module, KeepsStaticVariablesOfFunctions) {
  const Linked linked({".entry k() { .global .u8 s = 9; ld.u8 r, [s]; } .entry twin() { .global .u8 s = 1; }"});
  EXPECT_EQ(linked.variable("s").initial, "\x09");
  EXPECT_EQ(linked.names("k"), Strings{"k"});
  EXPECT_TRUE(fails(Status::NotSupported, "'s'", [&] { linked.source("twin"); }));
}

TEST(Module, DigestFollowsOnlyWhatTheKernelUses) {
  const auto digest = [](const char* text) {
    const Linked linked({text + std::string(" .entry k() { call f; }")});
    return linked.module.source_digest(linked.module.find_kernel("k").value());
  };
  const Digest base = digest(".global .u32 v = 1; .func f() { ld.u32 r, [v]; }");
  EXPECT_EQ(base, digest("\n.entry more() {}\n.global .u32 v = 2; .func f() { ld.u32 r, [v]; }"));
  EXPECT_NE(base, digest(".global .u32 v = 1; .func f() { ld.s32 r, [v]; }"));
  EXPECT_NE(base, digest(".const .u32 v = 1; .func f() { ld.u32 r, [v]; }"));
}

TEST(Module, RefusesBadTopLevels) {
  const std::pair<Strings, const char*> cases[] = {
      {{".entry k() { {"}, "not closed"},
      {{".entry k() {} .entry k() {}"}, "defined twice"},
      {{".global .u8 k; .entry k() {}"}, "defined twice"},
      {{".visible .func f() {}", ".visible .func f() {}"}, "two of the linked"},
      {{".global .u64 p = nowhere;"}, "'nowhere'"},
      {{".entry k(.param .b8 a[40000]) {}"}, "limit of 32764"},
      {{".global .u8 v[2][1 << 30] = {{1}, {1}};"}, "limit"}};
  for (const auto& one : cases) EXPECT_TRUE(fails(Status::InvalidPtx, one.second, [&] { Linked linked(one.first); }));
}

}  // namespace
}  // namespace heddle::image
