// Runs compiles in `heddle-compiler` processes, as many at once as there are cores, and caches what they give.
#pragma once

#include <functional>
#include <memory>

#include "image/digest.h"
#include "image/kernel.h"

namespace heddle::code {

class CompileJob;
using KernelPointer = std::shared_ptr<const image::CompiledKernel>;

/// Null if the disk cache lacks it.
KernelPointer cached_kernel(const image::Digest& key);
void cache_kernel(const image::Digest& key, const image::CompiledKernel& kernel);

/// The compiler's first answer, which does not wait for queued or running jobs. Throws the compiler's Error.
image::Outline outline_kernel(const image::CompileRequest& request);

/// Queues a compile, unless one with this key is unfinished: then that one is returned. The job does not depend on
/// the caller from then on.
std::shared_ptr<CompileJob> begin_job(const image::Digest& key, const std::function<image::CompileRequest()>& request);

/// Moves the job ahead of those that nobody waits for, and waits. Throws the compiler's Error.
KernelPointer finish_job(const std::shared_ptr<CompileJob>& job, bool show_progress);

/// Whether any job is unfinished.
bool is_compiling();

}  // namespace heddle::code
