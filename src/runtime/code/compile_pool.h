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

/// Queues a compile, unless one with this key is unfinished: then that one is returned. The job does not depend on
/// the caller from then on.
std::shared_ptr<CompileJob> begin_job(const image::Digest& key, const std::function<image::CompileRequest()>& request);

/// Moves the job ahead of those that nobody waits for, and waits. Throws the compiler's Error.
KernelPointer finish_job(const std::shared_ptr<CompileJob>& job, bool show_progress);

/// Whether the job has ended in a way that another try might not: the compiler crashed, or could not be started.
bool is_worth_retrying(const CompileJob& job);

}  // namespace heddle::code
