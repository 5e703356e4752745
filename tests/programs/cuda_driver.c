// A stand-in for the CUDA driver and runtime: one device whose memory cannot be touched and whose
// kernels do nothing. Every function that is not here succeeds and does nothing; see fake_gpu.py.
#define _GNU_SOURCE
#include <driver_types.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef uintptr_t Handle;
enum { kOutOfMemory = 2, kMostBlocks = 1 << 16, kHeadBytes = 32 };

static size_t used;
static __thread Handle context;
static struct {
  Handle address;
  size_t size;
} blocks[kMostBlocks];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static size_t Total(void) {
  const char* mib = getenv("FAKE_GPU_MIB");
  return (size_t)(mib ? atol(mib) : 4096) << 20;
}
static int NewHandle(Handle* handle) {
  static Handle last = 0x1000;
  *handle = __atomic_add_fetch(&last, 64, __ATOMIC_RELAXED);
  return 0;
}
static Handle Reserve(size_t size) {
  return (Handle)mmap(0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static int Remember(Handle address, size_t size) {
  pthread_mutex_lock(&mutex);
  int i = 0;
  while (blocks[i].address) ++i;
  blocks[i].address = address;
  blocks[i].size = size;
  pthread_mutex_unlock(&mutex);
  return 0;
}

static size_t Release(Handle address) {
  size_t size = 0;
  pthread_mutex_lock(&mutex);
  for (int i = 0; i < kMostBlocks && address && !size; ++i)
    if (blocks[i].address == address) {
      size = blocks[i].size;
      blocks[i].address = 0;
    }
  pthread_mutex_unlock(&mutex);
  if (size) munmap((void*)address, size);
  return size;
}

// Memory. Pinned pages are shared and resident, as the real driver's are.
int cuInit(void) {
  static int done;
  if (!done++) Reserve((size_t)100 << 30);
  return 0;
}
int cuDeviceTotalMem_v2(size_t* size) {
  *size = Total();
  return 0;
}
int cuMemGetInfo_v2(size_t* free, size_t* total) {
  *total = Total();
  *free = Total() - used;
  return 0;
}
int cuMemAlloc_v2(Handle* address, size_t size) {
  if (used + size > Total()) return kOutOfMemory;
  used += size;
  return Remember(*address = Reserve(size), size);
}
int cuMemFree_v2(Handle address) {
  used -= Release(address);
  return 0;
}
int cuMemAllocFromPoolAsync(Handle* address, size_t size) {
  return cuMemAlloc_v2(address, size ? size : 1);
}
int cuMemFreeAsync(Handle address) { return cuMemFree_v2(address); }
int cuMemHostAlloc(Handle* address, size_t size) {
  *address = (Handle)mmap(0, size, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  return Remember(*address, size);
}
int cuMemFreeHost(Handle address) {
  Release(address);
  return 0;
}
// The one attribute that is asked for is the device's number.
int cuPointerGetAttribute(int* value) { return *value = 0; }
int cuMemGetAllocationGranularity(size_t* size) {
  *size = 2 << 20;
  return 0;
}
int cuMemAddressReserve(Handle* address, size_t size) {
  *address = Reserve(size);
  return 0;
}

// Copies. Constants such as a batch size visit the device on their way to a dataset, so the first
// bytes of a block are remembered. All others read as zeros.
static char* HeadOf(Handle address) {
  static struct {
    Handle address;
    char bytes[kHeadBytes];
  } heads[1 << 16];
  uint16_t place = address * 0x9e3779b97f4a7c15 >> 48;
  pthread_mutex_lock(&mutex);
  for (int tries = 0; tries < 16 && heads[place].address && heads[place].address != address; ++tries)
    ++place;
  heads[place].address = address;
  pthread_mutex_unlock(&mutex);
  return heads[place].bytes;
}
static int CopyHead(void* to, const void* from, size_t size) {
  memmove(to, from, size < kHeadBytes ? size : kHeadBytes);
  return 0;
}
int cuMemcpyHtoDAsync_v2(Handle to, const void* from, size_t size) {
  return CopyHead(HeadOf(to), from, size);
}
int cuMemcpyDtoDAsync_v2(Handle to, Handle from, size_t size) {
  return CopyHead(HeadOf(to), HeadOf(from), size);
}
int cuMemsetD8Async(Handle to, unsigned char value) {
  memset(HeadOf(to), value, kHeadBytes);
  return 0;
}
int cuMemsetD32Async(Handle to, unsigned value) { return cuMemsetD8Async(to, value); }
int cuMemcpyDtoH_v2(void* to, Handle from, size_t size) {
  return CopyHead(memset(to, 0, size), HeadOf(from), size);
}
int cuMemcpyDtoHAsync_v2(void* to, Handle from, size_t size) {
  return cuMemcpyDtoH_v2(to, from, size);
}

// The device. Attribute numbers are those of CUdevice_attribute.
int cuDeviceGetAttribute(int* value, int attribute) {
  static const int kValues[256] = {
      [1] = 1024,     [2] = 1024,   [3] = 1024,      [4] = 64,     [5] = INT32_MAX, [6] = 65535,
      [7] = 65535,    [8] = 49152,  [10] = 32,       [12] = 65535, [13] = 1410000,  [16] = 108,
      [36] = 1410000, [37] = 5120,  [38] = 40 << 20, [39] = 2048,  [41] = 1,        [75] = 8,
      [81] = 49152,   [82] = 65535, [97] = 49152,    [102] = 1,    [103] = 1,       [115] = 1};
  *value = kValues[attribute & 255];
  return 0;
}
int cudaGetDeviceProperties(struct cudaDeviceProp* device) {
  const struct cudaDeviceProp fake = {.name = "Fake",
                                      .major = 8,
                                      .multiProcessorCount = 108,
                                      .maxThreadsPerBlock = 1024,
                                      .maxThreadsPerMultiProcessor = 2048,
                                      .warpSize = 32,
                                      .sharedMemPerBlock = 49152,
                                      .maxGridSize = {INT32_MAX, 65535, 65535}};
  memcpy(device, &fake, 400);  // Callers' versions of the struct differ in length.
  return 0;
}
int cudaGetDeviceProperties_v2(struct cudaDeviceProp* device) {
  return cudaGetDeviceProperties(device);
}
int cudaDeviceGetAttribute(int* value, int attribute) {
  return cuDeviceGetAttribute(value, attribute);
}
int cudaFuncGetAttributes(struct cudaFuncAttributes* function) {
  memset(function, 0, 48);
  function->maxThreadsPerBlock = 1024;
  function->ptxVersion = function->binaryVersion = 80;
  return 0;
}
int cuDeviceGetName(char* name) {
  strcpy(name, "Fake");
  return 0;
}
int cuDeviceGetPCIBusId(char* name) {
  strcpy(name, "0000:00:04.0");
  return 0;
}
int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  *flags = *active = 0;
  return 0;
}
int cuDevicePrimaryCtxRetain(Handle* handle) {
  *handle = 0x100;
  return 0;
}
int cuCtxGetCurrent(Handle* handle) {
  *handle = context;
  return 0;
}
int cuCtxSetCurrent(Handle handle) {
  context = handle;
  return 0;
}
size_t cudnnGetVersion(void) { return 99900; }
int cudnnGetProperty(int part, int* value) {
  *value = part == 0 ? 9 : 99;
  return 0;
}
int cudnnBackendCreateDescriptor(int type, Handle* handle) { return NewHandle(handle); }
// Every convolution has one engine, which needs no scratch space.
int cudnnBackendGetAttribute(Handle descriptor, int name, int type, int64_t room, int64_t* count,
                             void* values) {
  enum { kInteger = 3, kDescriptor = 15, kKnobChoices = 302, kKnobInfo = 1302 };
  if (count) *count = type == kDescriptor && name != kKnobChoices && name != kKnobInfo;
  if (type == kInteger && room > 0) *(int64_t*)values = 0;
  return 0;
}

#define GIVES(name, value) \
  int name(int* result) {  \
    *result = value;       \
    return 0;              \
  }
GIVES(cuDeviceGetCount, 1)
GIVES(cudaGetDeviceCount, 1)
GIVES(cuDeviceGet, 0)
GIVES(cudaGetDevice, 0)
GIVES(cuCtxGetDevice, 0)
GIVES(cuDriverGetVersion, 12090)
GIVES(cudaDriverGetVersion, 12090)
GIVES(cudaRuntimeGetVersion, 12090)
GIVES(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 2)
GIVES(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 2)

#define MAKES(name) \
  int name(Handle* handle) { return NewHandle(handle); }
MAKES(cuStreamCreate)
MAKES(cuStreamCreateWithPriority)
MAKES(cuEventCreate)
MAKES(cuDeviceGetDefaultMemPool)
MAKES(cuDeviceGetMemPool)
MAKES(cuMemPoolCreate)
MAKES(cuMemCreate)
MAKES(cuModuleLoadData)
MAKES(cuModuleLoadDataEx)
MAKES(cuModuleLoadFatBinary)
MAKES(cuModuleGetFunction)
MAKES(cublasCreate_v2)
MAKES(cublasLtCreate)
MAKES(cudnnCreate)
MAKES(cuGraphCreate)
MAKES(cuGraphInstantiateWithFlags)
MAKES(cuGraphAddKernelNode_v2)
MAKES(cuGraphAddChildGraphNode)
MAKES(cuGraphAddEmptyNode)
MAKES(cuGraphAddMemcpyNode)
MAKES(cuGraphAddMemsetNode)

// Streams, modules and errors. Work on a stream is done at once.
int cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return 0;
}
int cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return cuCtxGetStreamPriorityRange(least, greatest);
}
int cuStreamIsCapturing(Handle stream, int* status) { return *status = 0; }
int cuLaunchHostFunc(Handle stream, void (*call)(void*), void* data) {
  call(data);
  return 0;
}
int cuStreamAddCallback(Handle stream, void (*call)(Handle, int, void*), void* data) {
  call(stream, 0, data);
  return 0;
}
int cuModuleGetGlobal_v2(Handle* address, size_t* size) {
  if (size) *size = 64;
  return address ? NewHandle(address) : 0;
}
int cuOccupancyMaxPotentialBlockSize(int* grid, int* block) {
  *grid = 108;
  *block = 256;
  return 0;
}
void** __cudaRegisterFatBinary(void) {
  static void* handle;
  return &handle;
}
int cuGetErrorName(int error, const char** text) {
  *text = "FAKE";
  return 0;
}
int cuGetErrorString(int error, const char** text) { return cuGetErrorName(error, text); }
const char* cudaGetErrorString(void) { return "fake"; }
