heddle_room(api_common USES heddle_runtime)
