#include "runtime/code/program.h"
