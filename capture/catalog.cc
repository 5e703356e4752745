#include "capture/catalog.h"

#include "capture/hot_path.h"

namespace tfleak {

TFLEAK_HOT uint32_t Catalog::Intern(std::string_view text) {
  if (text.empty()) return 0;
  if (TFLEAK_RARELY(text.size() > kMaxTextBytes)) text.remove_suffix(text.size() - kMaxTextBytes);
  const uint64_t key = HashOf(text);
  return recent_texts_.Get(key, [this, key, text] { return InternByHash(key, text); });
}

uint32_t Catalog::InternByHash(uint64_t key, std::string_view text) {
  if (const uint32_t id = index_.Find(key)) return id;
  const Span span{static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(text.size())};
  const uint32_t id = text_.Append(text.data(), text.size()) ? Add(span) : 0;
  if (id != 0) index_.Set(key, id);
  return id;
}

std::string_view Catalog::Text(uint32_t id) const {
  const Span span = Get<Span>(id);
  return {text_.begin() + span.offset, span.size};
}

// `translate` turns a definition into its record in the file.
template <typename Record, typename Translate>
uint32_t Catalog::Write(uint32_t id, Encoder& out, Translate translate) {
  if (id == 0) return 0;
  auto& table = std::get<Table<Record>>(tables_);
  auto& entry = table.entries[id - 1];
  if (entry.number == 0) {
    out.Add(translate(entry.record));
    entry.number = ++table.written;
  }
  return entry.number;
}

// For definitions that link to their own kind. Uses no recursion, as threads may have tiny stacks.
template <typename Record, typename Translate>
uint32_t Catalog::WriteChain(uint32_t id, uint32_t Record::*link, MappedVector<uint32_t>& chain,
                             Encoder& out, Translate translate) {
  auto& entries = std::get<Table<Record>>(tables_).entries;
  chain.Resize(0);
  for (; id != 0 && entries[id - 1].number == 0; id = entries[id - 1].record.*link) chain.Push(id);
  uint32_t number = id == 0 ? 0 : entries[id - 1].number;
  for (size_t i = chain.size(); i-- > 0;) {
    number = Write<Record>(chain[i], out, [&](Record record) {
      record.*link = number;
      return translate(record);
    });
  }
  return number;
}

uint32_t Catalog::WriteString(uint32_t id, Encoder& out) {
  return Write<Span>(id, out, [&](Span) { return StringRecord{Text(id)}; });
}

uint32_t Catalog::WriteFrame(uint32_t id, Encoder& out) {
  return Write<FrameRecord>(id, out, [&](FrameRecord frame) {
    frame.module = Write<ModuleRecord>(frame.module, out, [&](ModuleRecord module) {
      module.path = WriteString(module.path, out);
      module.build_id = WriteString(module.build_id, out);
      return module;
    });
    frame.file = WriteString(frame.file, out);
    frame.function = WriteString(frame.function, out);
    return frame;
  });
}

uint32_t Catalog::WriteStack(uint32_t id, Encoder& out) {
  return WriteChain(id, &NodeRecord::caller, unwritten_nodes_, out, [&](NodeRecord node) {
    const uint32_t own_number = std::get<Table<NodeRecord>>(tables_).written + 1;
    return NodeRecord{own_number - node.caller, WriteFrame(node.frame, out)};
  });
}

uint32_t Catalog::WriteDatasetOp(uint32_t id, Encoder& out) {
  return WriteChain(id, &DatasetOpRecord::input, unwritten_ops_, out, [&](DatasetOpRecord op) {
    return DatasetOpRecord{op.input, WriteString(op.op, out), WriteStack(op.stack, out)};
  });
}

uint32_t Catalog::WriteStage(uint32_t id, Encoder& out) {
  return Write<StageRecord>(id, out, [&](StageRecord stage) {
    return StageRecord{WriteString(stage.path, out), WriteDatasetOp(stage.dataset, out)};
  });
}

uint32_t Catalog::WriteContext(uint32_t id, Encoder& out) {
  return Write<ContextRecord>(id, out, [&](ContextRecord context) {
    return ContextRecord{context.domain,
                         WriteStack(context.python, out),
                         WriteStack(context.native, out),
                         WriteString(context.op, out),
                         WriteString(context.node, out),
                         WriteStage(context.stage, out),
                         WriteString(context.pool, out),
                         id};
  });
}

void Catalog::ForgetWritten() {
  const auto forget = [](auto& table) {
    for (auto& entry : table.entries) entry.number = 0;
    table.written = 0;
  };
  std::apply([&](auto&... tables) { (forget(tables), ...); }, tables_);
}

}  // namespace tfleak
