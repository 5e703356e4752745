// A library whose constructor waits for a thread that starts another, under the loader's lock.

#include <pthread.h>

namespace {

void* StartThread(void* nested) {
  pthread_t thread;
  if (nested != nullptr && pthread_create(&thread, nullptr, StartThread, nullptr) == 0)
    pthread_join(thread, nullptr);
  return nullptr;
}

__attribute__((constructor)) void OnLoad() {
  pthread_t thread;
  if (pthread_create(&thread, nullptr, StartThread, &thread) == 0) pthread_join(thread, nullptr);
}

}  // namespace
