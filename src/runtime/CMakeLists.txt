add_subdirectory(code)
heddle_room(runtime USES heddle_device heddle_code)
