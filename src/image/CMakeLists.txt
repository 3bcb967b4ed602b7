# Static, so that a host program that brings its own copies never gets ours instead.
find_library(HEDDLE_ZSTD NAMES libzstd.a zstd REQUIRED)
find_library(HEDDLE_LZ4 NAMES liblz4.a lz4 REQUIRED)

heddle_room(image FOLDERS syntax USES heddle_base ${HEDDLE_ZSTD} ${HEDDLE_LZ4})
