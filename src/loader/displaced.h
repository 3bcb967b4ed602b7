#pragma once

namespace heddle::loader {

/// Under `heddle run`, dlopen() of this prefix and the file name of one of our libraries opens the library that the
/// program would have got in its place: "heddle-displaced:libnvrtc.so.12". It fails if there is none.
inline constexpr char kDisplacedPrefix[] = "heddle-displaced:";

}  // namespace heddle::loader
