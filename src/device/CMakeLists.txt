heddle_room(device FOLDERS cpu USES heddle_base heddle_image)
