// For tests and fuzzers: builds a search link by link, and gives the bytes of its file.

#ifndef TFLEAK_CAPTURE_SEARCHES_TEST_SEARCH_H_
#define TFLEAK_CAPTURE_SEARCHES_TEST_SEARCH_H_

#include <cstdint>
#include <string>

#include "capture/encoder.h"
#include "capture/searches/reader.h"

namespace tfleak {

struct TestSearch : Search {
  explicit TestSearch(uint32_t clock) { header.clock = clock; }

  uint32_t Text(const std::string& text) {
    texts.push_back(text);
    return texts.size() - 1;
  }
  uint32_t Link(uint32_t parent, LinkKind kind, const std::string& name, const std::string& type) {
    links.push_back({parent, kind, Text(name), Text(type), true});
    return links.size() - 1;
  }
  uint32_t Variable(const std::string& name, const std::string& type) {
    return Link(0, LinkKind::kUserVariable, name, type);
  }
  uint32_t Attribute(uint32_t owner, const std::string& name, const std::string& type) {
    return Link(owner, LinkKind::kNamed, "." + name, type);
  }
  uint32_t Item(uint32_t container, const std::string& type) {
    return Link(container, LinkKind::kItem, "", type);
  }
  uint32_t Native(uint32_t parent, const std::string& mangled = "",
                  LinkKind kind = LinkKind::kPointer) {
    links.push_back({parent, kind, 0, mangled.empty() ? 0 : Text(mangled)});
    return links.size() - 1;
  }
  void Refers(uint32_t from, LinkKind kind, const std::string& name, uint32_t root) {
    links.push_back({from, kind, Text(name)});
    links.back().leads_to = root;
  }
  // A `link` of 0 is unreferenced.
  void Sample(uint32_t link, uint32_t birth, uint32_t context = 1, uint64_t bytes = 1000) {
    samples.push_back({link, link == 0, context, birth, bytes});
    header.samples = samples.size();
  }

  std::string File() const {
    Encoder encoder;
    encoder.AddPreamble();
    encoder.Add(header);
    for (size_t i = 1; i < texts.size(); ++i) encoder.Add(TextRecord{texts[i]});
    for (size_t i = 1; i < links.size(); ++i) encoder.Add(links[i]);
    for (const SampleRecord& sample : samples) encoder.Add(sample);
    return std::string(encoder.Take());
  }
};

}  // namespace tfleak

#endif  // TFLEAK_CAPTURE_SEARCHES_TEST_SEARCH_H_
