heddle_room(image USES heddle_base)
