heddle_room(image FOLDERS syntax USES heddle_base)
