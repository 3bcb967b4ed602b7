heddle_room(loader USES heddle_base)

# These two are in every process under `heddle run`, so they use nothing but libc.
foreach(name audit signals)
  add_library(heddle_${name} MODULE guest/${name}.cpp)
  target_include_directories(heddle_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(heddle_${name} PRIVATE -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-sanitize=all)
  target_link_options(heddle_${name} PRIVATE
    -nostdlib++ -fno-sanitize=all LINKER:--as-needed LINKER:-z,defs LINKER:-z,now)
  target_link_libraries(heddle_${name} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(heddle_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${HEDDLE_LIB_DIR})
  add_dependencies(heddle_loader heddle_${name})
endforeach()
