#include "interpose/probes/tensorflow/pools.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "interpose/probes/tensorflow/objects.h"
#include "interpose/system/raw_memory.h"

namespace tfleak {
namespace {

constexpr size_t kMostPools = 128;

struct Entry {
  std::atomic<const void*> allocator{nullptr};  // Set last.
  uintptr_t virtual_table = 0;
  uintptr_t name_field = 0;
  Text<64> own_name;
  Pool pool;
};

Entry entries[kMostPools];
std::atomic<size_t> entry_count;
std::atomic<bool> has_device_pool;
Pool unknown_pool;

Entry* EndOfEntries() { return entries + std::min(entry_count.load(), kMostPools); }

// Another allocator may have got the address of one that was destroyed.
bool Describes(const Entry& entry, const void* allocator) {
  return entry.allocator.load(std::memory_order_acquire) == allocator &&
         Load(AddressOf(allocator)) == entry.virtual_table &&
         (entry.name_field == 0 ||
          std::strncmp(Load<const char*>(entry.name_field), entry.own_name.c_str(),
                       sizeof entry.own_name) == 0);
}

// The asynchronous allocator is named after the physical device, so logical devices share a name.
// They are made in order, and so each takes the first number that is free.
void NumberLogicalDevice(Text<64>& name) {
  constexpr std::string_view kPrefix = "gpu_async_";
  if (!StartsWith(name.view(), kPrefix)) return;
  std::string_view digits = name.view();
  const auto has_name = [&](const Entry& other) {
    return other.allocator.load() != nullptr && other.pool.name.view() == name.view();
  };
  for (uint64_t number = TakeNumber(digits); std::any_of(entries, EndOfEntries(), has_name);)
    name.Set(kPrefix, ++number);
}

PoolKind KindOfPool(std::string_view name) {
  const auto says = [&](std::string_view a, std::string_view b, std::string_view c) {
    return Contains(name, a) || Contains(name, b) || Contains(name, c);
  };
  if (says("host", "Host", "HOST")) return PoolKind::kPinned;
  return name.empty() || says("cpu", "Cpu", "CPU") ? PoolKind::kHost : PoolKind::kDevice;
}

}  // namespace

Pool& PoolOf(const void* allocator) {
  for (Entry *entry = entries, *end = EndOfEntries(); entry != end; ++entry) {
    if (Describes(*entry, allocator)) return entry->pool;
  }
  const size_t index = entry_count++;
  if (index >= kMostPools) return unknown_pool;
  Entry& entry = entries[index];
  entry.virtual_table = Load(AddressOf(allocator));
  const NameField name = FindNameField(AddressOf(allocator));
  entry.name_field = entry.own_name.Set(name.text).view() == name.text ? name.address : 0;
  entry.pool.name.Set(name.text);
  entry.pool.kind = KindOfPool(name.text);
  NumberLogicalDevice(entry.pool.name);
  if (entry.pool.kind == PoolKind::kDevice) has_device_pool = true;
  entry.allocator.store(allocator, std::memory_order_release);
  return entry.pool;
}

bool HasDevicePool() { return has_device_pool.load(std::memory_order_relaxed); }

// The result is an optional struct. In every version the struct begins with the number of requests,
// the use, its peak, the largest request and an optional limit, and from 2.12 it ends with the
// optional bytes of the pool's regions and their optional peak. The standard library's optional has
// its flag after the value, and abseil's, in older versions, before it.
PoolStats DecodePoolStats(const RawPoolStats& raw) {
  const auto is_set = [&](size_t flag) { return (raw[flag] & 255) == 1; };
  if (!is_set(5)) return {};
  // The word after a standard optional limit counts bytes that only a TPU's allocator reserves.
  if (raw[6] != 0) return raw[2] <= raw[3] ? PoolStats{raw[2], raw[6], 0} : PoolStats{};
  if (raw[1] > raw[2]) return {};
  size_t last = std::size(raw) - 1;
  while (raw[last] == 0) --last;
  const bool has_regions =
      last >= 15 && is_set(last - 1) && is_set(last - 3) && raw[last - 4] <= raw[last - 2];
  return {raw[1], raw[4], has_regions ? raw[last - 4] : 0};
}

}  // namespace tfleak
