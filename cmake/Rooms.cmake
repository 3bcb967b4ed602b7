# heddle_room(NAME [FOLDERS sub...] [USES target...])
#
# Makes the static library heddle_NAME from the sources in the current folder and the listed subfolders. A room sees
# only its own headers and those of the rooms that it uses, so a wrong include fails the build.
function(heddle_room name)
  cmake_parse_arguments(ROOM "" "" "FOLDERS;USES" ${ARGN})
  list(TRANSFORM ROOM_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${ROOM_FOLDERS})

  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/src OUTPUT_VARIABLE path)
  set(view ${PROJECT_BINARY_DIR}/rooms/${name})
  cmake_path(GET path PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${path} SYMBOLIC)

  add_library(heddle_${name} STATIC ${sources})
  target_include_directories(heddle_${name} PUBLIC ${view})
  target_link_libraries(heddle_${name} PUBLIC ${ROOM_USES})
endfunction()
