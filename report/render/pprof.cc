#include "report/render/pprof.h"

#include <zlib.h>

#include <cmath>
#include <map>
#include <new>
#include <protozero/pbf_writer.hpp>
#include <utility>
#include <vector>

#include "report/render/merged_stack.h"
#include "report/render/phrases.h"
#include "report/render/terminal.h"

namespace tfleak {
namespace {

using protozero::pbf_writer;

// Field numbers of profile.proto, message by message.
enum ProfileField {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kStringTable = 6,
  kComment = 13,
  kDefaultSampleType = 14
};
enum ValueTypeField { kType = 1, kUnit = 2 };
enum SampleField { kLocationIds = 1, kValues = 2, kLabel = 3 };
enum LabelField { kKey = 1, kText = 2 };
enum MappingField { kMappingId = 1, kBinary = 5, kHasFunctions = 7, kHasFiles = 8, kHasLines = 9 };
enum LocationField { kLocationId = 1, kInMapping = 2, kLine = 4 };
enum LineField { kOfFunction = 1, kLineNumber = 2 };
enum FunctionField { kFunctionId = 1, kName = 2, kFile = 4 };

// Repeated fields may interleave, so each string, function and location is written when it is
// first used. That must happen before the message that refers to it is opened.
class ProfileWriter {
 public:
  ProfileWriter() {
    String("");
    const int64_t bytes = String("bytes");
    for (const int64_t type : {String("growth"), String("growth_per_iteration")}) {
      pbf_writer value_type(profile_, kSampleType);
      value_type.add_int64(kType, type);
      value_type.add_int64(kUnit, bytes);
    }
    profile_.add_int64(kDefaultSampleType, String("growth"));
    // One mapping that claims to be symbolized keeps pprof from looking for binaries.
    const int64_t binary = String("tfleak");
    pbf_writer mapping(profile_, kMapping);
    mapping.add_uint64(kMappingId, 1);
    mapping.add_int64(kBinary, binary);
    for (const auto field : {kHasFunctions, kHasFiles, kHasLines}) mapping.add_bool(field, true);
  }

  void Add(const ProcessReport& process) {
    const std::string label = ProcessLabel(process.id, /*with_host=*/true);
    profile_.add_int64(kComment, String(label + ": " + Headline(process)));
    for (const StackRow& row : process.by_stack) AddSample(process, row);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  void AddSample(const ProcessReport& process, const StackRow& row) {
    std::vector<uint64_t> locations;
    for (const Frame& frame : MergedStack(process, row)) locations.push_back(LocationId(frame));
    const Kernel kernel = row.kernel.value_or(Kernel{});
    const DatasetStage dataset = row.dataset.value_or(DatasetStage{});
    const std::pair<const char*, std::string> texts[] = {
        {"kernel", kernel.op},     {"node", kernel.node},
        {"stage", dataset.stage},  {"holder", dataset.holder},
        {"host", process.id.host}, {"pid", std::to_string(process.id.pid)},
        {"rank", process.id.rank}, {"run", process.run},
        {"device", row.device}};
    std::vector<std::pair<int64_t, int64_t>> labels;
    for (const auto& [key, text] : texts) {
      if (!text.empty()) labels.push_back({String(key), String(text)});
    }
    const int64_t values[] = {row.live_bytes, std::llround(row.bytes_per_iteration)};

    pbf_writer sample(profile_, kSample);
    sample.add_packed_uint64(kLocationIds, locations.rbegin(), locations.rend());
    sample.add_packed_int64(kValues, std::begin(values), std::end(values));
    for (const auto& [key, text] : labels) {
      pbf_writer label(sample, kLabel);
      label.add_int64(kKey, key);
      label.add_int64(kText, text);
    }
  }

  int64_t String(const std::string& text) {
    const auto [entry, added] = strings_.try_emplace(text, strings_.size());
    if (added) profile_.add_string(kStringTable, Printable(text));
    return entry->second;
  }

  uint64_t FunctionId(const Frame& frame) {
    // pprof merges functions by name, and every script has a <module>.
    const std::string suffix = IsPython(frame) ? " (" + BaseNameAndLine({frame.file}) + ")" : "";
    const int64_t name = String(frame.function + suffix);
    const int64_t file = String(frame.file.empty() ? frame.module : frame.file);
    const auto [entry, added] = functions_.try_emplace({name, file}, functions_.size() + 1);
    if (added) {
      pbf_writer function(profile_, kFunction);
      function.add_uint64(kFunctionId, entry->second);
      function.add_int64(kName, name);
      function.add_int64(kFile, file);
    }
    return entry->second;
  }

  uint64_t LocationId(const Frame& frame) {
    const uint64_t function = FunctionId(frame);
    const auto [entry, added] =
        locations_.try_emplace({function, frame.line}, locations_.size() + 1);
    if (added) {
      pbf_writer location(profile_, kLocation);
      location.add_uint64(kLocationId, entry->second);
      location.add_uint64(kInMapping, 1);
      pbf_writer line(location, kLine);
      line.add_uint64(kOfFunction, function);
      line.add_int64(kLineNumber, frame.line);
    }
    return entry->second;
  }

  std::string bytes_;
  pbf_writer profile_{bytes_};
  std::map<std::string, int64_t> strings_;
  std::map<std::pair<int64_t, int64_t>, uint64_t> functions_;
  std::map<std::pair<uint64_t, int>, uint64_t> locations_;
};

std::string Gzip(std::string plain) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace

std::string RenderPprof(const Report& report) {
  ProfileWriter writer;
  for (const ProcessReport& process : report.processes) writer.Add(process);
  return Gzip(writer.bytes());
}

}  // namespace tfleak
