heddle_api(cublaslt PREFIX cublasLt HEADERS cublasLt.h USES heddle_api_blas)
heddle_bindings(cublaslt heddle::blas::lt)
heddle_blas_shims(cublaslt cublasLt)
