// The state of the runtime as a whole. None of it is ever destroyed: cudart calls us after static destructors.
#pragma once

#include <span>

#include "runtime/device.h"

namespace heddle::runtime {

/// Finds the devices, the first time. Throws NoDevice if none is visible, and the same error on every later call.
void initialize();

/// Throws NotInitialized before initialize(), and in the forked child of a process that had called it.
void check_initialized();

/// The devices that CUDA_VISIBLE_DEVICES leaves, in its order.
std::span<Device* const> devices();

/// Throws InvalidDevice.
Device& device_at(int ordinal);

/// Whether the process is exiting with work that would not finish. Nothing may then wait for it or free its memory.
bool abandoned();

}  // namespace heddle::runtime
