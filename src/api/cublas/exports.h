// All that libcublas exports, for the generators. The old API's header and cuBLASXt's refuse to be read together.
#pragma once

#include <cublas.h>
#undef CUBLAS_H_
#include <cublasXt.h>
