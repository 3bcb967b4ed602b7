#include <sys/wait.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>

#include "fixture.h"

namespace heddle::device {
namespace {

using Faults = DeviceTest;

void poke(Address address) { *reinterpret_cast<volatile char*>(address) = 1; }

int recurse(int depth) {
  volatile char frame[4096];
  frame[0] = static_cast<char>(depth);
  return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

TEST_F(Faults, NameKernelBlockAndAddressAndSpareOtherSessions) {
  run(10, [](CpuBlock& block) {
    if (block.block_id[0] == 7) poke(0x40);
  });
  expect_fault(Status::IllegalAddress, "kernel probe, block (7,0,0): illegal address 0x40");

  const auto healthy = device.create_session();
  const auto other = healthy->create_queue();
  std::atomic<int> blocks = 0;
  launch(*other, {.grid = {100, 1, 1}}, [&](CpuBlock&) { ++blocks; });
  other->finish();
  EXPECT_EQ(blocks, 100);
  EXPECT_FALSE(healthy->fault());
}

TEST_F(Faults, DropWorkButNotHostFunctions) {
  const auto other = session->create_queue();
  launch(*other, {.grid = {1000, 1, 1}}, [](CpuBlock&) { return BlockResult::Waiting; });
  launch(*queue, {.grid = {0x7fffffff, 65535, 65535}}, [](CpuBlock& block) {
    if (block.block_id[0] == 3) block.services->trap(&block, image::Trap::Instruction);
    return BlockResult::Waiting;
  });
  bool ran = false;
  bool called = false;
  launch(*queue, {.grid = {1, 1, 1}}, [&](CpuBlock&) { ran = true; });
  queue->call_host([&] { called = true; });
  queue->mark(true)->wait();
  other->finish();
  expect_fault(Status::LaunchFailed, "block (3,0,0): trap");
  EXPECT_FALSE(ran);
  EXPECT_TRUE(called);
}

TEST_F(Faults, HaveCudasCodes) {
  using Body = void (*)(CpuBlock&);
  const std::pair<Status, Body> cases[] = {
      {Status::IllegalAddress, [](CpuBlock&) { poke(0xdeadbeefdeadbeef); }},
      {Status::IllegalAddress, [](CpuBlock&) { recurse(0); }},
      {Status::IllegalAddress, [](CpuBlock& block) { poke(address_of(block.shared) + (1 << 20)); }},
      {Status::IllegalAddress, [](CpuBlock& block) { poke(address_of(block.shared) + 0xfffffff0); }},
      {Status::IllegalAddress, [](CpuBlock& block) { poke(address_of(block.shared) - 0x7ffffff0); }},
      {Status::IllegalAddress, [](CpuBlock& block) { block.services->trap(&block, image::Trap::StackOverflow); }},
      {Status::IllegalAddress, [](CpuBlock& block) { block.services->print(&block, "%d", nullptr); }},
      {Status::IllegalAddress, [](CpuBlock& block) { block.services->release(&block, &block); }},
      {Status::MisalignedAddress, [](CpuBlock& block) { block.services->trap(&block, image::Trap::Misaligned); }},
      {Status::IllegalInstruction, [](CpuBlock&) { __builtin_trap(); }},
      {Status::LaunchFailed, [](CpuBlock& block) { block.resume = block.processors / block.resume; }},
  };
  for (const auto& [status, body] : cases) {
    session = device.create_session();
    queue = session->create_queue();
    run(4, body);
    expect_fault(status, "kernel probe");
  }
}

TEST_F(Faults, PrintCudasTextForAnAssertion) {
  testing::internal::CaptureStderr();
  launch(*queue, {.grid = {1, 1, 1}, .block = {4, 4, 4}},
         [](CpuBlock& block) { block.services->assert_fail(&block, 57, "x > 0", "app.cu", 12, "void k(int)"); });
  queue->finish();
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "app.cu:12: void k(int): block: [0,0,0], thread: [1,2,3] Assertion `x > 0` failed.\n");
  expect_fault(Status::Assert, "kernel probe");
}

TEST_F(Faults, CoverABadPointerInACopy) {
  char byte = 0;
  queue->copy({address_of(&byte)}, {0x1000}, {1});
  queue->finish();
  expect_fault(Status::IllegalAddress, "copy from 0x1000");
}

sigjmp_buf after_host_fault;

// This needs the signal shim, and so `heddle run`.
TEST_F(Faults, StayOursWhenTheHostInstallsAHandlerLater) {
  run(1, [](CpuBlock&) {});
  const auto handler = +[](int) { siglongjmp(after_host_fault, 1); };
  const auto before = std::signal(SIGSEGV, handler);
  run(1, [](CpuBlock&) { poke(8); });
  expect_fault(Status::IllegalAddress, "0x8");

  volatile bool caught = true;
  if (sigsetjmp(after_host_fault, 1) == 0) {
    poke(8);
    caught = false;
  }
  EXPECT_TRUE(caught);
  EXPECT_EQ(std::signal(SIGSEGV, before), handler);
}

/// How a forked child ends that does `action`.
template <typename Action>
int child_status(Action action) {
  const pid_t child = fork();
  if (child == 0) _exit(action());
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST_F(Faults, OfTheHostStillKillIt) {
  run(1, [](CpuBlock&) {});
  EXPECT_EQ(WTERMSIG(child_status([] { return poke(8), 0; })), SIGSEGV);
  EXPECT_EQ(WTERMSIG(child_status([] { return raise(SIGFPE); })), SIGFPE);
}

TEST_F(Faults, AForkedChildGetsAnErrorAndNoHang) {
  run(1, [](CpuBlock&) {});
  const int status = child_status([&] { return static_cast<int>(status_of([&] { run(1, [](CpuBlock&) {}); })); });
  EXPECT_EQ(WEXITSTATUS(status), static_cast<int>(Status::NotInitialized));
}

}  // namespace
}  // namespace heddle::device
