#include "image/block_shape.h"

#include <charconv>

#include "base/error.h"

namespace heddle::image {

BlockShape parse_block_shape(std::string_view text) {
  using Kind = BlockShape::Kind;
  if (text == "any") return {Kind::Any};
  if (text == "rows") return {Kind::WholeWarpRows};
  BlockShape shape{Kind::Exact, {1, 1, 1}};
  const char* next = text.data();
  const char* const end = next + text.size();
  for (uint32_t& size : shape.size) {
    const auto [rest, error] = std::from_chars(next, end, size);
    if (error != std::errc() || size == 0 || (rest != end && *rest != ',')) break;
    if (rest == end) return shape;
    next = rest + 1;
  }
  fail(Status::InvalidValue, "--block needs X[,Y[,Z]], rows or any, but is '{}'", text);
}

}  // namespace heddle::image
