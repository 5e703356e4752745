// The `tfleak` that pip puts on PATH. It becomes the real one in ../libexec/tfleak, where the
// bundled libraries cannot shadow the environment's own.
//
// A Python entry point would be recorded under an exported LD_PRELOAD, and both that and a shell
// script would alter the signals or the environment that `tfleak run` hands to the job.

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int /*argc*/, char** argv) {
  constexpr char kCommand[] = "/../libexec/tfleak/bin/tfleak";
  char path[PATH_MAX + sizeof kCommand] = {};
  if (readlink("/proc/self/exe", path, PATH_MAX) < 0) {
    perror("tfleak: /proc/self/exe");
    return 2;
  }
  memcpy(strrchr(path, '/'), kCommand, sizeof kCommand);
  execv(path, argv);
  fprintf(stderr, "tfleak: cannot run %s: %m; install tfleak again\n", path);
  return 2;
}
