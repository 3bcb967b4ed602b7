include(${PROJECT_SOURCE_DIR}/cmake/Shims.cmake)

# All of Heddle's code and state in a user's process. It brings its own libstdc++, since the host's may be older, and
# is never unloaded, since its threads and exit handler outlive any dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/libheddle.map)
add_library(libheddle SHARED libheddle.cpp)
set_target_properties(libheddle PROPERTIES
  OUTPUT_NAME heddle LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_LIB_DIR} LINK_DEPENDS ${exports})
target_link_libraries(libheddle PRIVATE heddle_api_common)
target_link_options(libheddle PRIVATE -static-libstdc++
  LINKER:--version-script=${exports} LINKER:-Bsymbolic LINKER:-z,defs LINKER:-z,nodelete)

# Each folder is one foreign ABI, apart from common/.
file(GLOB rooms CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(room ${rooms})
  cmake_path(GET room PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
