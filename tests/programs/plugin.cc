// A library that allocates, with a frame whose size depends on how it is compiled.

#include <cstdlib>

#ifndef FRAME_BYTES
#define FRAME_BYTES 64
#endif

extern "C" void* AllocateInPlugin(size_t size) {
  volatile char frame[FRAME_BYTES] = {};
  return malloc(size + frame[0]);
}
