# The headers declare the functions on halves only for C++.
heddle_api(cublas PREFIX "cublas[A-Z]" HEADERS exports.h INCLUDE ${CMAKE_CURRENT_SOURCE_DIR} LANGUAGE c++
           USES heddle_api_blas)
heddle_bindings(cublas heddle::blas)
heddle_blas_shims(cublas cublas EXTRA cublasGetEnvironmentMode)
