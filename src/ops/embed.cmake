# cmake -D INPUT=file.ptx -D OUTPUT=file.cpp -P embed.cmake
file(READ ${INPUT} text)
file(WRITE ${OUTPUT} "namespace heddle::ops {\nextern const char kPortablePtx[] = R\"ptx(${text})ptx\";\n}\n")
