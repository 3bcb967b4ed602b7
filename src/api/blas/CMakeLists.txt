heddle_room(api_blas USES heddle_api_common heddle_ops cuda_headers)

# heddle_blas_shims(API NAME [EXTRA function...]) makes versions 12 and 13 of libNAME.so.
function(heddle_blas_shims api name)
  set(common API ${api} STATUS cublasStatus_t MISSING 15 ${ARGN})
  heddle_shim(lib${api}12 SONAME lib${name}.so.12 SYMBOL_VERSION lib${name}.so.12 VARIANT v12 ${common})
  heddle_shim(lib${api}13 SONAME lib${name}.so.13 SYMBOL_VERSION lib${name}.so.13 LINK lib${name}.so ${common})
endfunction()
