#include "runtime/code/compile_pool.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "base/log.h"
#include "base/platform/machine.h"
#include "base/platform/server_process.h"
#include "base/platform/threads.h"
#include "base/settings.h"
#include "image/protocol.h"
#include "image/serial.h"
#include "runtime/code/compiler_file.h"
#include "runtime/code/disk_cache.h"
#include "runtime/code/progress_note.h"

namespace heddle::code {

class CompileJob {
 public:
  image::Digest key;
  image::CompileRequest request;
  bool done = false;  // Guarded by the pool's mutex. The members below do not change once it is set.
  KernelPointer kernel;
  std::optional<Error> error;
};

namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kIdleTime = std::chrono::seconds(10);
constexpr auto kProgressStep = std::chrono::milliseconds(200);
constexpr uint64_t kThreadStackBytes = 1 << 20;

std::string describe(const image::BlockShape& shape) {
  using Kind = image::BlockShape::Kind;
  if (shape.kind == Kind::Exact) return fmt::format("blocks of {}x{}x{}", shape.size[0], shape.size[1], shape.size[2]);
  return shape.kind == Kind::Any ? "any block" : "blocks with rows of whole warps";
}

std::string last_words(std::string output) {
  constexpr size_t kMostBytes = 1000;
  output.erase(output.find_last_not_of('\n') + 1);
  if (output.empty()) return "it was killed, perhaps for lack of memory";
  if (output.size() > kMostBytes) output.erase(0, output.size() - kMostBytes);
  std::ranges::replace(output, '\n', ' ');
  return output;
}

/// One compiler process, started when needed and again after it has died.
class Compiler {
 public:
  image::CompiledKernel compile(const image::CompileRequest& request) {
    const std::string message = image::serialize(request);
    // A process that died while it was idle says nothing about this kernel.
    if (!process_ || !hand_over(message)) {
      try {
        process_.emplace(compiler_file().path, image::kServeOption);
      } catch (const Error& error) {
        fail(Status::JitCompilerNotFound, "{}", error.what());
      }
      if (!hand_over(message)) fail(Status::JitCompilerNotFound, "{} does not start: {}", compiler_file().path, bury());
    }
    const std::optional<std::string> answer = process_->channel().receive();
    if (!answer) fail(Status::Unknown, "the compiler stopped: {}", bury());
    const std::string output = process_->take_output();
    std::fwrite(output.data(), 1, output.size(), stderr);
    auto reply = image::deserialize<image::CompileReply>(*answer);
    if (reply.status != Status::Success) throw Error(reply.status, reply.message);
    return std::move(reply.kernel);
  }

 private:
  bool hand_over(std::string_view message) {
    return process_->channel().send(message) && process_->channel().receive();
  }

  std::string bury() {
    std::string words = last_words(process_->take_output());
    process_.reset();
    return words;
  }

  std::optional<platform::ServerProcess> process_;
};

KernelPointer compile_and_cache(const CompileJob& job, Compiler& compiler) {
  // Another thread or process may have finished it while it was queued.
  if (KernelPointer kernel = cached_kernel(job.key)) return kernel;
  const Clock::time_point start = Clock::now();
  auto kernel = std::make_shared<const image::CompiledKernel>(compiler.compile(job.request));
  if (settings::kLog.has("compile")) {
    report(fmt::format("compiled {} for {} in {} ms", job.request.source.kernel.name, describe(job.request.block),
                       (Clock::now() - start) / std::chrono::milliseconds(1)));
  }
  cache_kernel(job.key, *kernel);
  return kernel;
}

/// Each thread owns one compiler process, and both end when they have been idle for a while.
class Pool {
 public:
  static Pool& instance() {
    static Pool& pool = *new Pool;  // Never destroyed: its threads outlive static destructors.
    return pool;
  }

  std::shared_ptr<CompileJob> find(const image::Digest& key) {
    const std::lock_guard lock(mutex_);
    const auto found = unfinished_.find(key);
    return found == unfinished_.end() ? nullptr : found->second;
  }

  std::shared_ptr<CompileJob> add(const std::shared_ptr<CompileJob>& job) {
    const std::lock_guard lock(mutex_);
    if (const auto found = unfinished_.find(job->key); found != unfinished_.end()) return found->second;
    if (threads_ <= unfinished_.size() && threads_ < most_threads_) {
      platform::start_thread("heddle-compile", kThreadStackBytes, [this] { work(); });
      ++threads_;
    }
    unfinished_.emplace(job->key, job);
    queue_.push_back(job);
    queued_.notify_one();
    return job;
  }

  void wait(const std::shared_ptr<CompileJob>& job, bool show_progress) {
    std::unique_lock lock(mutex_);
    if (const auto place = std::ranges::find(queue_, job); place != queue_.end()) {
      std::rotate(queue_.begin(), place, place + 1);
    }
    std::optional<ProgressNote> note;
    if (show_progress && !job->done) note.emplace();
    while (!job->done) {
      if (note) note->update(compiled_);
      finished_.wait_for(lock, kProgressStep);
    }
  }

  bool is_done(const CompileJob& job) {
    const std::lock_guard lock(mutex_);
    return job.done;
  }

 private:
  void work() {
    Compiler compiler;
    std::unique_lock lock(mutex_);
    while (queued_.wait_for(lock, kIdleTime, [&] { return !queue_.empty(); })) {
      const std::shared_ptr<CompileJob> job = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      try {
        job->kernel = compile_and_cache(*job, compiler);
      } catch (const Error& error) {
        job->error = error;
      } catch (const std::bad_alloc&) {
        job->error = Error(Status::OutOfMemory, "out of memory");
        compiler = {};  // Its answer may be half read.
      }
      job->request = {};
      lock.lock();
      job->done = true;
      ++compiled_;
      unfinished_.erase(job->key);
      finished_.notify_all();
    }
    --threads_;
  }

  const uint32_t most_threads_ = platform::usable_cores();
  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable finished_;
  std::deque<std::shared_ptr<CompileJob>> queue_;
  std::map<image::Digest, std::shared_ptr<CompileJob>> unfinished_;
  uint32_t threads_ = 0;
  uint64_t compiled_ = 0;
};

}  // namespace

KernelPointer cached_kernel(const image::Digest& key) {
  if (!settings::kDump.text().empty()) return nullptr;  // Only a real compile has stages to print.
  const std::optional<std::string> entry = DiskCache::configured().get(EntryKind::Kernel, key);
  if (!entry) return nullptr;
  return std::make_shared<const image::CompiledKernel>(image::deserialize<image::CompiledKernel>(*entry));
}

void cache_kernel(const image::Digest& key, const image::CompiledKernel& kernel) {
  DiskCache::configured().put(EntryKind::Kernel, key, image::serialize(kernel));
}

std::shared_ptr<CompileJob> begin_job(const image::Digest& key, const std::function<image::CompileRequest()>& request) {
  if (std::shared_ptr<CompileJob> job = Pool::instance().find(key)) return job;
  return Pool::instance().add(std::make_shared<CompileJob>(CompileJob{key, request()}));
}

KernelPointer finish_job(const std::shared_ptr<CompileJob>& job, bool show_progress) {
  Pool::instance().wait(job, show_progress);
  if (job->error) throw Error(*job->error);
  return job->kernel;
}

bool is_worth_retrying(const CompileJob& job) {
  return Pool::instance().is_done(job) && job.error && job.error->status() != Status::InvalidPtx &&
         job.error->status() != Status::NotSupported;
}

}  // namespace heddle::code
