// What native code does that a recorder may not expect. Usage: hostile SCENARIO [LIBRARY...]

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <cfenv>
#include <climits>
#include <csignal>
#include <cstring>
#include <string_view>
#include <thread>

#include "check.h"

namespace {

char** libraries;

void Churn(int count = 200) {
  for (int i = 0; i < count; ++i) free(malloc(size_t{16} << i % 16));
}

void* ChurnAndStep(void*) {
  Churn();
  Step();
  return malloc(1000);
}

void Every(int microseconds, void (*handler)(int)) {
  signal(SIGALRM, handler);
  const itimerval timer = {{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void ShortLivedThreads() {
  for (int round = 0; round < 25; ++round) {
    pthread_t threads[20];
    for (pthread_t& thread : threads) pthread_create(&thread, nullptr, ChurnAndStep, nullptr);
    for (const pthread_t thread : threads) {
      void* block = nullptr;
      CHECK(pthread_join(thread, &block) == 0);
      free(block);
    }
  }
}

void CancelledThreads() {
  for (int i = 0; i < 50; ++i) {
    pthread_t thread;
    const auto run = [](void*) -> void* {
      pthread_cancel(pthread_self());
      void* block = ChurnAndStep(nullptr);  // Holds no cancellation point.
      pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
      return block;
    };
    void* result = nullptr;
    pthread_create(&thread, nullptr, run, nullptr);
    CHECK(pthread_join(thread, &result) == 0 && result != PTHREAD_CANCELED);
    usleep(500);
  }
}

// Allocates and steps at every depth, until only as much stack is left as malloc itself needs.
void Descend(const char* floor) {
  char frame[64];
  if (frame < floor) return;
  usleep(100);
  free(malloc(100000));
  Step();
  Descend(floor);
}

void TinyStacks() {
  for (const size_t size : {static_cast<size_t>(PTHREAD_STACK_MIN), size_t{40} << 10}) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size);
    const auto run = [](void*) -> void* {
      pthread_attr_t own;
      void* bottom = nullptr;
      size_t ignored = 0;
      pthread_getattr_np(pthread_self(), &own);
      pthread_attr_getstack(&own, &bottom, &ignored);
      Descend(static_cast<char*>(bottom) + 1500);
      return nullptr;
    };
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, run, nullptr) == 0);
    pthread_join(thread, nullptr);
  }
}

void Recurse(int depth) {
  if (depth % 1000 == 0) ChurnAndStep(nullptr);
  if (depth > 0) Recurse(depth - 1);
}

void OtherStacks() {
  static char stack[16 << 10];
  ucontext_t caller;
  ucontext_t coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = {stack, 0, sizeof stack};
  coroutine.uc_link = &caller;
  makecontext(
      &coroutine, [] { ChurnAndStep(nullptr); }, 0);
  swapcontext(&caller, &coroutine);
  struct sigaction action {};
  action.sa_handler = [](int) { ChurnAndStep(nullptr); };
  sigaltstack(&coroutine.uc_stack, nullptr);
  for (const int flags : {0, SA_ONSTACK}) {
    action.sa_flags = flags;
    sigaction(SIGUSR1, &action, nullptr);
    raise(SIGUSR1);
  }
}

void LoadAndUnload() {
  const auto run = [](const char* path) {
    for (int i = 0; i < 500; ++i) {
      void* library = dlopen(path, RTLD_NOW);
      CHECK(library != nullptr);
      free(reinterpret_cast<void* (*)(size_t)>(dlsym(library, "AllocateInPlugin"))(100000));
      CHECK(dlclose(library) == 0 && dlerror() == nullptr);
      Step();
    }
  };
  std::thread other(run, libraries[0]);
  run(libraries[1]);
  other.join();
}

void KeptState() {
  Every(200, [](int) {});
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW);
  for (int i = 0; i < 300; ++i) {
    errno = EDOM;
    free(ChurnAndStep(nullptr));
    CHECK(errno == EDOM);
    volatile size_t too_much = SIZE_MAX - i;
    CHECK(malloc(too_much) == nullptr && errno == ENOMEM);
    CHECK(open("/dev/null", O_RDONLY) == 3 && close(3) == 0);
  }
}

// With a second thread glibc locks its arena, and the handler is likely to find it locked.
void ExitInSignalHandler() {
  std::thread(pause).detach();
  Step();
  Every(20000, [](int) { _exit(0); });
  while (true) free(malloc(2000));
}

void FailingMalloc() {
  const rlimit limit = {200 << 20, 200 << 20};
  setrlimit(RLIMIT_AS, &limit);
  void* last = nullptr;
  for (size_t size = 1 << 20; size >= 16; size /= 4) {
    for (void* block; (block = malloc(size)) != nullptr; Step()) {
      *static_cast<void**>(block) = last;
      last = block;
    }
  }
  while (last != nullptr) {
    void* block = last;
    last = *static_cast<void**>(block);
    free(block);
  }
  ChurnAndStep(nullptr);
}

void Execl() {
  usleep(20000);
  ChurnAndStep(nullptr);
  execlp("true", "true", nullptr);
}

void TenMillionIterations() {
  static void* recent[64];
  for (size_t i = 0; i < 10000000; ++i) {
    Step();
    free(recent[i % 64]);
    recent[i % 64] = malloc(size_t{16} << i % 4);
  }
}

struct Scenario {
  std::string_view name;
  void (*run)();
};

constexpr Scenario kScenarios[] = {
    {"short-lived-threads", ShortLivedThreads},
    {"cancelled-threads", CancelledThreads},
    {"tiny-stacks", TinyStacks},
    {"deep-recursion", [] { Recurse(50000); }},
    {"other-stacks", OtherStacks},
    {"load-and-unload", LoadAndUnload},
    {"kept-state", KeptState},
    {"exit-in-signal-handler", ExitInSignalHandler},
    {"failing-malloc", FailingMalloc},
    {"execl", Execl},
    {"ten-million-iterations", TenMillionIterations},
};

}  // namespace

int main(int, char** argv) {
  libraries = argv + 2;
  for (const Scenario& scenario : kScenarios) {
    if (scenario.name != argv[1]) continue;
    scenario.run();
    return 0;
  }
  return 2;
}
