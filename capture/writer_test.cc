#include "capture/writer.h"

#include <sys/resource.h>

#include <cerrno>
#include <filesystem>

#include "capture/reader.h"
#include "gtest/gtest.h"

namespace tfleak {
namespace {

class WriterTest : public testing::Test {
 protected:
  WriterTest() {
    Catalog& catalog = writer_.catalog();
    catalog.Intern("never referred to");
    const FrameRecord frame{0, catalog.Intern("train.py"), catalog.Intern("main"), 24};
    const uint32_t outer = catalog.Intern(NodeRecord{0, catalog.Intern(frame)});
    context_ = catalog.Intern(
        ContextRecord{Domain::kPool, catalog.Intern(NodeRecord{outer, catalog.Intern(frame)}), 0,
                      catalog.Intern("MatMul")});
    writer_.AddLoop({});
  }

  ~WriterTest() override { std::filesystem::remove_all(folder_); }

  // One more pass that keeps 1000 bytes.
  int Pass() {
    const uint64_t pass = ++writer_.UpdateLoop(1).passes;
    writer_.history().Born(context_, {1000, 9});
    writer_.history().AddPoint({0, PointKind::kOrdinary, pass * 1000});
    writer_.history().AddMark({1, pass});
    return writer_.Sync();
  }

  Capture Read() const { return ReadCapture(folder_ + "/new/a.tfleak").value(); }

  static double LiveBytes(const Capture& capture) {
    double bytes = 0;
    for (const Capture::Change& change : capture.changes) bytes += change.bytes;
    return bytes;
  }

  const std::string folder_ = testing::TempDir() + "/writer";
  Writer writer_{{42, 1, 0, "host"}, folder_ + "/new", "a.tfleak"};
  uint32_t context_;
};

TEST_F(WriterTest, WhatIsWrittenIsReadBack) {
  writer_.Note(NoteKind::kRank, "worker:1");
  writer_.SetEnd({EndKind::kExit, 3});
  ASSERT_EQ(Pass(), 0);
  const Capture capture = Read();
  EXPECT_EQ(capture.header.pid, 42U);
  EXPECT_EQ(capture.header.host, "host");
  EXPECT_EQ(capture.end.value, 3U);
  EXPECT_EQ(capture.strings[capture.notes.at(0).text], "worker:1");
  EXPECT_EQ(capture.changes.at(0).variance, 9);
  const ContextRecord& context = capture.contexts[capture.changes[0].context];
  EXPECT_EQ(capture.strings[context.op], "MatMul");
  const NodeRecord& outer = capture.nodes[capture.nodes[context.python].caller];
  EXPECT_EQ(outer.caller, 0U);
  EXPECT_EQ(capture.strings[capture.frames[outer.frame].file], "train.py");
  EXPECT_EQ(capture.bytes->find("never referred to"), std::string::npos);
}

TEST_F(WriterTest, RewritesKeepTheFileSmallAndLoseNoBytes) {
  for (int i = 0; i < 20000; ++i) ASSERT_EQ(Pass(), 0);
  const Capture capture = Read();
  EXPECT_EQ(capture.damage, "");
  EXPECT_EQ(capture.loops.at(0).passes, 20000U);
  EXPECT_EQ(LiveBytes(capture), 20000 * 1000);
  EXPECT_LT(capture.bytes->size(), 100000U);
}

TEST_F(WriterTest, AFileAtItsSizeLimitStaysWholeAndTakesLastWords) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit limit = {2000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &limit);
  int written = 0;
  int error = 0;
  while ((error = Pass()) == 0) ++written;
  writer_.AppendLastWords("no room", {EndKind::kExit, 3});
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(error, EFBIG);
  const Capture capture = Read();
  EXPECT_EQ(capture.damage, "");
  EXPECT_EQ(LiveBytes(capture), written * 1000);
  EXPECT_EQ(capture.strings[capture.notes.at(0).text], "no room");
  EXPECT_EQ(capture.end.value, 3U);
}

TEST_F(WriterTest, CountsAsRunningWithNoDescriptorOpen) {
  ASSERT_EQ(Pass(), 0);
  writer_.file().Rest();
  EXPECT_TRUE(Read().running);
  ASSERT_EQ(Pass(), 0);
  EXPECT_EQ(LiveBytes(Read()), 2000);
}

TEST_F(WriterTest, AVanishedFolderIsAnError) {
  ASSERT_EQ(Pass(), 0);
  std::filesystem::remove_all(folder_);
  EXPECT_EQ(Pass(), ENOENT);
}

}  // namespace
}  // namespace tfleak
