heddle_room(code USES heddle_image)
