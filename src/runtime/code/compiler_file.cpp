#include "runtime/code/compiler_file.h"

#include <filesystem>

#include "base/platform/disk.h"
#include "base/platform/host_memory.h"
#include "base/settings.h"
#include "image/elf_file.h"
#include "image/protocol.h"

namespace heddle::code {
namespace {

namespace fs = std::filesystem;

std::string find_compiler() {
  std::error_code error;
  if (const std::string given = settings::kCompiler.text(); !given.empty()) return fs::absolute(given, error);
  const std::string self = platform::file_holding(reinterpret_cast<const void*>(&find_compiler));
  const fs::path folder = fs::weakly_canonical(self, error).parent_path();
  // This code is either in lib/heddle/libheddle.so or in bin/heddle.
  const fs::path from_bin = folder.parent_path() / "lib/heddle" / image::kCompilerName;
  return folder.filename() == "bin" ? from_bin : folder / image::kCompilerName;
}

/// Adds what identifies a file to `identity`, and returns the path of the LLVM library that the file names, if any.
std::string identify(const std::string& path, std::string& identity) {
  try {
    const platform::FileView file(path);
    const image::Region bytes(file.bytes());
    std::string_view build_id;
    std::string_view llvm;
    if (image::ElfFile::matches(bytes)) {
      const image::ElfFile elf(bytes);
      build_id = elf.contents(".note.gnu.build-id");
      llvm = image::Region(elf.contents(HEDDLE_LLVM_PATH_SECTION)).text();
    }
    identity += image::to_hex(image::digest_of(build_id.empty() ? file.bytes() : build_id));
    return std::string(llvm);
  } catch (const Error&) {
    return {};  // The first compile will say what is wrong with it.
  }
}

CompilerFile describe() {
  const std::string path = find_compiler();
  std::string identity;
  if (const std::string llvm = identify(path, identity); !llvm.empty()) identify(llvm, identity);
  return {path, image::digest_of(identity)};
}

}  // namespace

const CompilerFile& compiler_file() {
  static const CompilerFile& file = *new CompilerFile(describe());
  return file;
}

}  // namespace heddle::code
