// Threads that allocate, map, and free each other's blocks, while others come and go, a timer
// fires, and every thread forks. Usage: stress SEED

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <random>
#include <thread>
#include <vector>

#include "check.h"

namespace {

constexpr int kThreads = 4;
constexpr int kForksEach = 4;
constexpr size_t kSlots = 512;

std::atomic<size_t*> slots[kSlots];

// Each block holds its size at both ends.
void Churn(std::minstd_rand& random, int count) {
  for (int i = 0; i < count; ++i) {
    const size_t words = 1 + random() % (size_t{1} << random() % 16);
    void* memory = i % 3 == 0   ? malloc(words * 8)
                   : i % 3 == 1 ? realloc(calloc(1, 24), words * 8)
                                : aligned_alloc(64, (words + 7) / 8 * 64);
    auto* block = static_cast<size_t*>(memory);
    block[0] = block[words - 1] = words;
    if (size_t* old = slots[random() % kSlots].exchange(block)) {
      CHECK(old[old[0] - 1] == old[0]);
      free(old);
    }
    delete[] new char[random() % 2000];
    if (i % 100 != 0) continue;
    void* pages = mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *static_cast<char*>(pages) = 1;
    CHECK(munmap(pages, 8192) == 0);
    Step();
  }
}

pid_t StartChild(std::minstd_rand& random, int way) {
  if (way == 0) {
    const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions): under test.
    if (child != 0) return child;
    execl("/bin/true", "true", nullptr);
    _exit(1);
  }
  const pid_t child = fork();
  if (child != 0) return child;
  Churn(random, 300);
  if (way == 1) execl("/bin/true", "true", nullptr);
  if (way == 2) exit(0);
  _exit(way == 3 ? 0 : 1);
}

void Work(unsigned seed) {
  std::minstd_rand random(seed);
  for (int way = 0; way < kForksEach; ++way) {
    std::thread([&] { Churn(random, 200); }).join();
    Churn(random, 1000);
    const pid_t child = StartChild(random, static_cast<int>(way + seed) % kForksEach);
    Churn(random, 1000);
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
}

}  // namespace

int main(int, char** argv) {
  signal(SIGALRM, [](int) {});
  const itimerval timer = {{0, 500}, {0, 500}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  std::vector<std::thread> threads(kThreads);
  unsigned seed = std::strtoul(argv[1], nullptr, 10) * kThreads;
  for (std::thread& thread : threads) thread = std::thread(Work, ++seed);
  for (std::thread& thread : threads) thread.join();
}
