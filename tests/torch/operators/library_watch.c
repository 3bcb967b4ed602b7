// Says on stderr when PyTorch turns to one of NVIDIA's libraries. It gives each a handle or a stream before any work.
#include <dlfcn.h>
#include <stdio.h>

// None of these has more than two arguments, and each argument fits a register.
#define WATCH(library, file, function)                                                  \
  int function(void* first, void* second) {                                             \
    fputs("operator uses " library "\n", stderr);                                       \
    int (*real)(void*, void*) = dlsym(dlopen(file, RTLD_LAZY | RTLD_NOLOAD), #function); \
    return real(first, second);                                                         \
  }

WATCH("cuDNN", "libcudnn.so.9", cudnnCreate)
WATCH("cuDNN", "libcudnn.so.9", cudnnSetStream)
WATCH("cuFFT", "libcufft.so.11", cufftCreate)
WATCH("cuFFT", "libcufft.so.11", cufftSetStream)
WATCH("cuSOLVER", "libcusolver.so.11", cusolverDnCreate)
WATCH("cuSOLVER", "libcusolver.so.11", cusolverDnSetStream)
WATCH("cuSPARSE", "libcusparse.so.12", cusparseCreate)
WATCH("cuSPARSE", "libcusparse.so.12", cusparseSetStream)
