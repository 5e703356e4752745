// Built with AddressSanitizer. Commits the fault that its argument names, on a second thread.

#include <string_view>
#include <thread>
#include <vector>

int main(int, char** arguments) {
  const std::string_view fault = arguments[1];
  std::thread([&] {
    std::vector<char> bytes(100);
    volatile char* const first = bytes.data();
    if (fault == "reuse") bytes.resize(100000);
    first[fault == "overflow" ? 100 : 0] = 1;
  }).join();
}
