// Usage: malloc_pairs PAIRS THREADS. Each thread allocates and frees a small block PAIRS times.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const int pairs = std::stoi(arguments[1]);
  std::vector<std::thread> threads(std::stoi(arguments[2]));
  const auto start = std::chrono::steady_clock::now();
  for (std::thread& thread : threads) {
    thread = std::thread([pairs] {
      for (int i = 0; i < pairs; ++i) {
        void* volatile block = malloc(16);
        free(block);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  printf("loop_seconds %f\n", seconds.count());
}
