heddle_room(base FOLDERS platform USES Threads::Threads ${CMAKE_DL_LIBS})
