#include "compiler/ptx/parser.h"
