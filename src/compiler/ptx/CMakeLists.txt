heddle_room(ptx USES heddle_image)
