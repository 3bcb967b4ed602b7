#include "compiler/ptx/parser.h"

#include <gtest/gtest.h>

#include <bit>

#include "base/error.h"

namespace heddle::ptx {
namespace {

using Kind = Operand::Kind;
using Strings = std::vector<std::string>;

constexpr const char* kHeader = ".version 9.0\n.target sm_86\n.address_size 64\n";

Unit parse_text(const std::string& text) {
  const image::SourcePiece piece{1, text};
  return parse({&piece, 1});
}

std::string in_kernel(const std::string& body) { return kHeader + (".entry k() {" + body + "}"); }
std::vector<Statement> body_of(const std::string& body) { return parse_text(in_kernel(body)).functions.at(0).body; }
Instruction instruction(const std::string& text) { return std::get<Instruction>(body_of(text).at(0)); }
Operand operand(const std::string& text) { return instruction("op " + text + ";").operands.at(0); }

std::string error_of(const std::string& text, Status status = Status::InvalidPtx) {
  try {
    parse_text(text);
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    return error.what();
  }
  return "accepted";
}

TEST(Parser, ReadsHeaderAfterByteOrderMarkAndComments) {
  const Unit unit = parse_text(
      "\xEF\xBB\xBF// a\r\n/* b\r\n*/ .version 8.8\r\n.target sm_90a, debug\r\n.address_size 64\r\n.func f();");
  EXPECT_EQ(unit.version, 88U);
  EXPECT_EQ(unit.target, 90U);
  EXPECT_EQ(unit.address_size, 64U);
  EXPECT_EQ(unit.functions.at(0).line, 6U);
}

TEST(Parser, SplitsModifiers) {
  const Instruction load = instruction("@!%p1 ld.global.L1::no_allocate.L2::128B .v2.f32 {%f1, _}, [%rd1+-8];");
  EXPECT_EQ(load.guard->name, "%p1");
  EXPECT_TRUE(load.guard->negated);
  EXPECT_EQ(load.modifiers, (Strings{"global", "L1::no_allocate", "L2::128B", "v2", "f32"}));
  EXPECT_EQ(load.operands.at(0).items.at(1).kind, Kind::Sink);
  EXPECT_EQ(load.operands.at(1).value, -8);
  EXPECT_EQ(instruction("tcgen05.ld.16x64b.x2.e4m3 a;").modifiers, (Strings{"ld", "16x64b", "x2", "e4m3"}));
}

TEST(Parser, FoldsIntegerExpressions) {
  const std::pair<const char*, int64_t> cases[] = {{"0x1F", 31},
                                                   {"017", 15},
                                                   {"0b101", 5},
                                                   {"7U", 7},
                                                   {"WARP_SZ * 2", 64},
                                                   {"1 + 2 * 3", 7},
                                                   {"(1 + 2) * 3", 9},
                                                   {"-8 >> 1", -4},
                                                   {"(.u64)-8 >> 60", 15},
                                                   {"-7 / 2", -3},
                                                   {"7%4", 3},
                                                   {"-1 < 0U", 0},
                                                   {"-1 < 0", 1},
                                                   {"!5", 0},
                                                   {"~0", -1},
                                                   {"0 ? 1 : 0 ? 2 : 3", 3},
                                                   {"6 & 3 | 8 ^ 1", 11},
                                                   {"1.5 > 1.0 && 1", 1},
                                                   {"10 - 3 - 2", 5},
                                                   {"0xFFFFFFFFFFFFFFFF", -1},
                                                   {"(1 << 63) / -1", INT64_MIN}};
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(operand(text).kind, Kind::Integer) << text;
    EXPECT_EQ(operand(text).value, value) << text;
  }
}

TEST(Parser, ReadsFloatingPointLiterals) {
  const std::pair<const char*, double> cases[] = {{"1.5", 1.5},
                                                  {"2.", 2},
                                                  {".25", 0.25},
                                                  {"1e3", 1000},
                                                  {"-5E-1", -0.5},
                                                  {"1.0/4.0", 0.25},
                                                  {"0d4000000000000000", 2}};
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(operand(text).kind, Kind::Float64) << text;
    EXPECT_EQ(std::bit_cast<double>(operand(text).value), value) << text;
  }
  EXPECT_EQ(operand("0F7FA00001").kind, Kind::Float32);
  EXPECT_EQ(operand("0F7FA00001").value, 0x7FA00001);
  EXPECT_EQ(operand("-0f3F800000").value, 0xBF800000);
}

TEST(Parser, ReadsEveryOperandForm) {
  EXPECT_EQ(operand("%tid.x").component, "x");
  EXPECT_TRUE(operand("-a.h10").negated);
  EXPECT_EQ(operand("table + 4*2").value, 8);
  EXPECT_EQ(operand("[a - 4 + 1]").value, -3);
  EXPECT_EQ(operand("[256]").name, "");
  EXPECT_EQ(operand("[a].unified").kind, Kind::Address);
  EXPECT_EQ(operand("a[i+1]").items.at(0).value, 1);
  EXPECT_EQ(operand("p|q").items.at(1).name, "q");

  const Instruction fetch = instruction("tex.2d.v4.f32.f32 {a,b,c,d}|p, [t, s, {x, y}];");
  EXPECT_EQ(fetch.operands.at(0).items.at(0).items.size(), 4U);
  EXPECT_EQ(fetch.operands.at(1).items.at(1).kind, Kind::Vector);

  const Instruction call = instruction("call.uni (r),\n%rd1,\n(),\nproto;");
  EXPECT_EQ(call.operands.at(0).kind, Kind::List);
  EXPECT_TRUE(call.operands.at(2).items.empty());
  EXPECT_EQ(call.operands.at(3).name, "proto");
}

TEST(Parser, ReadsStatements) {
  const auto body = body_of(R"(
      .reg .b32 %r<8>, x;
      .loc 1 2 3, function_name $L__info_string0+4, inlined_at 1 5 6
      .pragma "nounroll";
      { top: p: .callprototype (.param .b32 _) _ (.param .align 8 .b8 _[16]) .noreturn; }
      t: .branchtargets a, L<2>;)");
  ASSERT_EQ(body.size(), 7U);
  EXPECT_EQ(std::get<Variable>(body[0]).count, 8U);
  EXPECT_EQ(std::get<Variable>(body[1]).count, 0U);
  EXPECT_EQ(std::get<Label>(body[3]).name, "top");
  EXPECT_EQ(std::get<Prototype>(body[4]).parameters.at(0).alignment, 8U);
  EXPECT_TRUE(std::holds_alternative<ScopeEnd>(body[5]));
  EXPECT_EQ(std::get<TargetList>(body[6]).targets, (Strings{"a", "L0", "L1"}));
}

TEST(Parser, ReadsDeclarations) {
  const Unit unit = parse_text(std::string(kHeader) + R"(
      .file 1 "a \"b\".cu", 12, 34
      .extern .shared .align 16 .b8 dynamic[];
      .weak .global .attribute(.managed) .v2 .u32 pairs[] = {{1, 2}, {3, 4}};
      .global .samplerref s = { filter_mode = nearest, normalized_coords = 1 };
      .func .attribute(.unified(1, 2)) (.reg .b32 r) f(.reg .b32 a) .abi_preserve 8 { ret; }
      .alias g, f;
      .visible .entry k(.param .u64 .ptr .global .align 16 p) .maxntid 64, 2 .minnctapersm 2 .pragma "x";
          .explicitcluster .reqnctapercluster 2 {}
      .section .debug_str { $L__info_string0: .b8 95,90,0 .b32 .debug_abbrev+4 .b64 a-b }
      @@DWARF .byte 0x2b ' anything)");
  EXPECT_EQ(unit.variables.at(0).dims, std::vector<uint64_t>{0});
  EXPECT_EQ(to_text(unit.variables.at(1)), ".weak .global .attribute(.managed) .v2 .u32 pairs[2];");
  EXPECT_EQ(unit.functions.at(0).results.at(0).space, Space::Reg);
  EXPECT_EQ(unit.aliases.at(0).target, "f");
  const Function& kernel = unit.functions.at(1);
  EXPECT_EQ(kernel.parameters.at(0).space, Space::Param);
  EXPECT_EQ(kernel.parameters.at(0).alignment, 0U);
  EXPECT_EQ(kernel.max_threads, (image::Dim3{64, 2, 1}));
  EXPECT_EQ(kernel.cluster_blocks, (image::Dim3{2, 1, 1}));
}

TEST(Parser, NamesLineAndCause) {
  EXPECT_EQ(error_of(in_kernel("\nadd.s32 a, b c;")), "PTX line 5: expected ',' or ';', but found 'c'");
  const image::SourcePiece pieces[] = {{1, kHeader}, {70, ".entry k() {\nret; }"}};
  EXPECT_EQ(std::get<Instruction>(parse(pieces).functions.at(0).body.at(0)).line, 71U);
  EXPECT_NE(error_of(".version 9.1\n.target sm_86", Status::UnsupportedPtxVersion).find("9.1"), std::string::npos);
}

TEST(Parser, RefusesMalformedText) {
  for (const char* body : {"op 1/0;", "op 0f123;", "op 09;", "op 99999999999999999999;", "op [a;", "op {};", "{", "/*",
                           ".reg .q32 a;", ".reg .b32 a = 1;", ".local .align 3 .b8 a[1];", ".pragma \"a;", "op \x01;",
                           ".local .b64 a[1<<30][1<<30];", ".global .u8 a[1] = {1, 2};", "op 1.0 << 2;"}) {
    EXPECT_NE(error_of(in_kernel(body)), "accepted") << body;
  }
  EXPECT_NE(error_of(""), "accepted");
}

TEST(Parser, LimitsNesting) {
  for (const char opener : {'(', '{', '-', '~'}) {
    EXPECT_NE(error_of(in_kernel("op " + std::string(100000, opener))).find("limit of 64"), std::string::npos);
  }
  EXPECT_NE(error_of(in_kernel(std::string(2000, '{'))).find("limit of 1024"), std::string::npos);
  EXPECT_EQ(body_of(std::string(1024, '{') + std::string(1024, '}')).size(), 2048U);
}

}  // namespace
}  // namespace heddle::ptx
