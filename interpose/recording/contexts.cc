#include "interpose/recording/contexts.h"

#include <algorithm>
#include <utility>

#include "capture/hot_path.h"

namespace tfleak {
namespace {

// With every block recorded, the user has asked for the memory it takes.
constexpr size_t kMostContexts = 80000;
constexpr size_t kMostExactContexts = 4000000;
// Room for 8,000 and 130,000. The first is too little for all the blocks of a Keras step.
constexpr int kRecentBits = 11;
constexpr int kExactRecentBits = 15;

}  // namespace

Contexts::Contexts(Writer& writer, PythonStacks& python, NativeStacks& native, Labeller& labeller,
                   bool exact)
    : writer_(writer),
      python_(python),
      native_(native),
      labeller_(labeller),
      most_(exact ? kMostExactContexts : kMostContexts),
      recent_(exact ? kExactRecentBits : kRecentBits) {}

TFLEAK_HOT void Contexts::Read(Domain domain, const Pool* pool, const Registers& start,
                               Origin& origin) {
  Catalog& catalog = writer_.catalog();
  labeller_.Prefetch();
  ContextRecord& context = origin.context = {domain, python_.Current(PythonStacks::kSample)};
  if (const uint32_t import = python_.ImportOf(context.python)) {
    context.python = import;
    origin.native.hash = origin.native.depth = 0;
  } else {
    native_.Walk(start, context.python != 0, origin.native);
    labeller_.Label(context);
    // A call that began during an earlier recording may have put back one of its ids.
    if (context.stage > catalog.Count<StageRecord>()) context.stage = 0;
  }
  if (pool != nullptr) {
    context.pool = NameOf(*pool);
    if (pool->kind == PoolKind::kDevice) context.domain = Domain::kDevice;
  }
}

uint32_t Contexts::NameOf(const Pool& pool) {
  if (std::exchange(last_pool_, &pool) != &pool)
    last_pool_name_ = writer_.catalog().Intern(pool.name.view());
  return last_pool_name_;
}

uint32_t Contexts::IdOf(const Origin& origin) {
  return recent_.Get(Mix(Catalog::KeyOf(origin.context), origin.native.hash), [&] {
    ContextRecord context = origin.context;
    context.native = native_.NodeOf(origin.native);
    return Intern(context);
  });
}

uint32_t Contexts::Intern(ContextRecord context) {
  Catalog& catalog = writer_.catalog();
  if (catalog.Count<ContextRecord>() >= most_) {
    if (const uint32_t known = catalog.Find(context)) return known;
    writer_.Note(NoteKind::kWarning,
                 "The table of contexts filled up; later ones lack their native stack.");
    context.native = context.node = 0;
  }
  const uint32_t id = catalog.Intern(context);
  if (domains_.Resize(std::max<size_t>(domains_.size(), id + 1))) domains_[id] = context.domain;
  return id;
}

}  // namespace tfleak
