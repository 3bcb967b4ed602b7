#include "image/kernel.h"
