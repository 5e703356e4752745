#include "interpose/hooks/tensorflow/cell_lines.h"

#include <sys/types.h>

#include <atomic>

#include "capture/python_files.h"
#include "interpose/hooks/python/api.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

using py::api;
using py::Object;

std::atomic<bool> requested;

// `module.attributes...[key]` of a module that is imported already, or null. The module keeps it.
Object* LookUp(const char* module, std::initializer_list<const char*> attributes, const char* key) {
  Object* object = api.item(api.modules(), module);
  for (const char* name : attributes) object = py::Borrow(object, name);
  return object == nullptr ? nullptr : api.item(object, key);
}

uint32_t NumberOf(const char* file) {
  if (const uint32_t number = CellNumberOf(file)) return number;
  Object* number = LookUp("IPython.core.interactiveshell",
                          {"InteractiveShell", "_instance", "compile", "_filename_map"}, file);
  const int64_t value = number == nullptr ? 0 : api.as_long(number);
  api.clear_error();
  return std::max<int64_t>(value, 0);
}

// An entry of the cache is a size, a time, the lines and a name.
std::string_view SourceOf(const char* file, uint64_t line) {
  Object* entry = LookUp("linecache", {"cache"}, file);
  Object* lines = entry == nullptr ? nullptr : api.tuple_item(entry, 2);
  Object* string =
      lines == nullptr ? nullptr : api.list_item(lines, static_cast<ssize_t>(line) - 1);
  const char* text = string == nullptr ? nullptr : api.as_utf8(string);
  api.clear_error();
  return text == nullptr ? "" : Before(text, '\n');
}

int CopyCellLines(void*) {
  requested = false;
  for (Text<512> file; python.running();) {
    const Recorder* asked = nullptr;
    FrameRecord frame;
    if (const RecorderLock recorder; recorder) {
      asked = recorder.get();
      frame = recorder->labeller().NextCellFrame();
      file.Set(recorder->catalog().Text(frame.file));
    }
    if (frame.file == 0) break;
    const uint32_t number = NumberOf(file.c_str());
    const std::string_view source = SourceOf(file.c_str(), frame.position);
    if (const RecorderLock recorder; recorder.get() == asked) {
      recorder->writer().AddCellLine(
          {frame.file, number, frame.position, recorder->catalog().Intern(source)});
    }
  }
  return 0;
}

}  // namespace

void RequestCellLines() {
  if (requested) return;
  if (const RecorderLock recorder; !recorder || !recorder->labeller().HasNewCellFrame()) return;
  if (py::IsBound() && !requested.exchange(true) &&
      api.add_pending_call(CopyCellLines, nullptr) != 0)
    requested = false;
}

}  // namespace tfleak
