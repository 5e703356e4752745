#include "interpose/hooks/tensorflow/cell_lines.h"

#include <sys/types.h>

#include <atomic>

#include "capture/python_files.h"
#include "interpose/probes/python/runtime.h"
#include "interpose/recording/recorder.h"
#include "interpose/system/system.h"

namespace tfleak {
namespace {

struct Object;

// Only `attribute` gives a new reference.
struct {
  int (*add_pending_call)(int (*function)(void*), void* argument);
  Object* (*modules)();
  Object* (*dictionary_item)(Object* dictionary, const char* key);
  Object* (*tuple_item)(Object* tuple, ssize_t index);
  Object* (*list_item)(Object* list, ssize_t index);
  Object* (*attribute)(Object* object, const char* name);
  const char* (*as_utf8)(Object* string);
  ssize_t (*as_size)(Object* number);
  void (*release)(Object* object);
  void (*clear_error)();
} api;

std::atomic<bool> requested;

bool BindApi() {
  const auto bind = [](auto& pointer, const char* name) {
    return pointer != nullptr || Bind(pointer, RTLD_DEFAULT, name);
  };
  return bind(api.add_pending_call, "Py_AddPendingCall") &&
         bind(api.modules, "PyImport_GetModuleDict") &&
         bind(api.dictionary_item, "PyDict_GetItemString") &&
         bind(api.tuple_item, "PyTuple_GetItem") && bind(api.list_item, "PyList_GetItem") &&
         bind(api.attribute, "PyObject_GetAttrString") && bind(api.as_utf8, "PyUnicode_AsUTF8") &&
         bind(api.as_size, "PyLong_AsSsize_t") && bind(api.release, "Py_DecRef") &&
         bind(api.clear_error, "PyErr_Clear");
}

// `module.attributes...[key]` of a module that is imported already, or null. The module keeps it.
Object* LookUp(const char* module, std::initializer_list<const char*> attributes, const char* key) {
  Object* object = api.dictionary_item(api.modules(), module);
  Object* owned = nullptr;
  for (const char* name : attributes) {
    if (object != nullptr) object = api.attribute(object, name);
    api.release(owned);
    owned = object;
  }
  api.clear_error();
  Object* item = object == nullptr ? nullptr : api.dictionary_item(object, key);
  api.release(owned);
  return item;
}

uint32_t NumberOf(const char* file) {
  if (const uint32_t number = CellNumberOf(file)) return number;
  Object* number = LookUp("IPython.core.interactiveshell",
                          {"InteractiveShell", "_instance", "compile", "_filename_map"}, file);
  const ssize_t value = number == nullptr ? 0 : api.as_size(number);
  api.clear_error();
  return std::max<ssize_t>(value, 0);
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
  if (!this_thread.loop.in_cell || requested) return;
  if (const RecorderLock recorder; !recorder || !recorder->labeller().HasNewCellFrame()) return;
  if (BindApi() && !requested.exchange(true) && api.add_pending_call(CopyCellLines, nullptr) != 0)
    requested = false;
}

}  // namespace tfleak
