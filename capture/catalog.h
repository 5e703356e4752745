// The definitions that the recorder has met. Each is kept once, and goes into the file only when
// something that is written refers to it, so the stacks of short-lived blocks never do.
// Does not call malloc. Not thread safe.

#ifndef TFLEAK_CAPTURE_CATALOG_H_
#define TFLEAK_CAPTURE_CATALOG_H_

#include <cstdint>
#include <cstring>
#include <string_view>
#include <tuple>

#include "capture/encoder.h"
#include "capture/mapped.h"
#include "capture/recent_ids.h"
#include "capture/records.h"

namespace tfleak {

class Catalog {
 public:
  static constexpr size_t kMaxTextBytes = 4096;  // Longer strings are cut.

  // The id of an equal definition, made now if need be. 0 for the empty string.
  uint32_t Intern(std::string_view text);
  template <typename Record, uint8_t = Record::kType>
  uint32_t Intern(Record record) {
    const uint64_t key = KeyOf(record);
    uint32_t id = index_.Find(key);
    if (id != 0) return id;
    id = Add(record);
    if (id != 0) index_.Set(key, id);
    return id;
  }

  // The hash by which a definition is found. Never 0.
  template <typename Record>
  static uint64_t KeyOf(Record record) {
    uint64_t key = Record::kType;
    auto hash = [&](const auto&... fields) {
      ((key = key * 0xd6e8feb86659fd93 + static_cast<uint64_t>(fields)), ...);
    };
    record.Fields(hash);
    return Mix(0, key);
  }

  // The same for a text. Eight bytes at a time: each eager op and each sample of a kernel has
  // names.
  static uint64_t HashOf(std::string_view text) {
    uint64_t hash = text.size();
    uint64_t word = 0;
    for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
      std::memcpy(&word, text.data(), sizeof word);
      hash = Mix(hash, word);
    }
    word = 0;
    for (const char byte : text) word = word << 8 | static_cast<uint8_t>(byte);
    return Mix(hash, word, StringRecord::kType);
  }

  // As Intern, but 0 if there is none yet.
  template <typename Record>
  uint32_t Find(Record record) const {
    return index_.Find(KeyOf(record));
  }

  // A new id, for callers that keep an index of their own.
  template <typename Record>
  uint32_t Add(Record record) {
    auto& entries = std::get<Table<Record>>(tables_).entries;
    return entries.Push({record, 0}) ? entries.size() : 0;
  }

  // Both are empty for 0. The text is valid until the next Intern.
  template <typename Record>
  Record Get(uint32_t id) const {
    return id == 0 ? Record{} : std::get<Table<Record>>(tables_).entries[id - 1].record;
  }
  std::string_view Text(uint32_t id) const;

  template <typename Record>
  size_t Count() const {
    return std::get<Table<Record>>(tables_).entries.size();
  }

  // Each gives a definition's number in the file, first writing whatever of it is not there yet.
  uint32_t WriteString(uint32_t id, Encoder& out);
  uint32_t WriteStack(uint32_t id, Encoder& out);
  uint32_t WriteDatasetOp(uint32_t id, Encoder& out);
  uint32_t WriteStage(uint32_t id, Encoder& out);
  uint32_t WriteContext(uint32_t id, Encoder& out);

  uint32_t strings_written() const { return std::get<Table<Span>>(tables_).written; }

  // Begins a new file.
  void ForgetWritten();

 private:
  struct Span {
    uint32_t offset;
    uint32_t size;
  };

  template <typename Record>
  struct Table {
    struct Entry {
      Record record;
      uint32_t number;  // In the file; 0 if it is not there.
    };
    MappedVector<Entry> entries;
    uint32_t written = 0;
  };

  template <typename Record, typename Translate>
  uint32_t Write(uint32_t id, Encoder& out, Translate translate);
  template <typename Record, typename Translate>
  uint32_t WriteChain(uint32_t id, uint32_t Record::*link, MappedVector<uint32_t>& chain,
                      Encoder& out, Translate translate);
  uint32_t InternByHash(uint64_t key, std::string_view text);
  uint32_t WriteFrame(uint32_t id, Encoder& out);

  std::tuple<Table<Span>, Table<ModuleRecord>, Table<FrameRecord>, Table<NodeRecord>,
             Table<DatasetOpRecord>, Table<StageRecord>, Table<ContextRecord>>
      tables_;
  MappedVector<char> text_;
  MappedIndex index_;
  RecentIds<8> recent_texts_;
  MappedVector<uint32_t> unwritten_nodes_;
  MappedVector<uint32_t> unwritten_ops_;
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_CATALOG_H_
