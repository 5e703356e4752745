#include "interpose/recording/labeller.h"

#include <memory>
#include <string>
#include <thread>

#include "gtest/gtest.h"
#include "interpose/system/thread_state.h"

namespace tfleak {
namespace {

// Stacks are only numbers to the labeller.
constexpr uint32_t kTrainingLine = 11;
constexpr uint32_t kReadingLine = 22;

class LabellerTest : public testing::Test {
 protected:
  LabellerTest() { this_thread.labels = {}; }

  Catalog& catalog() { return writer_->catalog(); }
  StageRecord Stage(uint32_t id) { return catalog().Get<StageRecord>(id); }

  // The context of a block that a thread with no Python stack makes inside `stage`.
  ContextRecord OnWorker(uint32_t stage = 0) {
    ContextRecord context;
    std::thread([&] {
      this_thread.labels.stage = stage;
      labeller_->Label(context);
    }).join();
    return context;
  }

  uint32_t NewStage(uint64_t iterator, std::string_view path) {
    return labeller_->StageOf(Mix(0, iterator), path, true);
  }

  std::unique_ptr<Writer> writer_ = std::make_unique<Writer>(HeaderRecord{}, "", "");
  std::unique_ptr<Labeller> labeller_ = std::make_unique<Labeller>(*writer_);
};

TEST_F(LabellerTest, AWorkerGetsTheStackOfTheCallThatWaitsForIt) {
  labeller_->BeginCall(kTrainingLine);
  EXPECT_EQ(OnWorker().python, kTrainingLine);
  labeller_->EndCall();
  EXPECT_EQ(OnWorker().python, 0);
}

TEST_F(LabellerTest, OfTwoWaitingCallsTheLaterIsChosenUntilItEnds) {
  labeller_->BeginCall(kTrainingLine);
  std::thread([&] {
    labeller_->BeginCall(kReadingLine);
    EXPECT_EQ(OnWorker().python, kReadingLine);
    labeller_->EndCall();
  }).join();
  EXPECT_EQ(OnWorker().python, kTrainingLine);
}

TEST_F(LabellerTest, AThreadKeepsItsOwnStackAndGetsTheOpOfItsCall) {
  labeller_->BeginCall(kTrainingLine);
  this_thread.labels.step_op = catalog().Intern("MatMul");
  ContextRecord context{Domain::kHeap, kReadingLine};
  labeller_->Label(context);
  EXPECT_EQ(context.python, kReadingLine);
  EXPECT_EQ(catalog().Text(context.op), "MatMul");
}

TEST_F(LabellerTest, AStageWorksForTheLastReaderWhileAnotherCallRuns) {
  const uint32_t stage = NewStage(1, "Iterator::Prefetch");
  labeller_->BeginCall(kReadingLine);
  labeller_->CountElement(stage);
  labeller_->EndCall();
  labeller_->BeginCall(kTrainingLine);
  EXPECT_EQ(OnWorker(stage).python, kReadingLine);
  EXPECT_EQ(OnWorker(stage).stage, stage);
}

TEST_F(LabellerTest, IteratorsThatDifferOnlyInTheirNumbersAreOneStage) {
  const uint32_t stage = NewStage(1, "Iterator::Repeat[0]::Interleave[17]::TensorSlice");
  EXPECT_EQ(catalog().Text(Stage(stage).path), "Iterator::Repeat::Interleave::TensorSlice");
  EXPECT_EQ(NewStage(2, "Iterator::Repeat[3]::Interleave[180]::TensorSlice"), stage);
  EXPECT_EQ(catalog().Text(Stage(NewStage(3, "Iterator::Zip[0")).path), "Iterator::Zip");
}

TEST_F(LabellerTest, AVeryLongPathIsCut) {
  const std::string piece(700, 'x');
  const uint32_t stage = NewStage(1, piece + "[1]" + piece + "[2]" + piece);
  EXPECT_EQ(catalog().Text(Stage(stage).path), std::string(1024, 'x'));
}

TEST_F(LabellerTest, ANewIteratorReplacesTheOneThatHadItsAddress) {
  EXPECT_EQ(labeller_->RecentStageOf(Mix(0, 1)), 0);
  const uint32_t first = NewStage(1, "Iterator::Map");
  EXPECT_EQ(labeller_->RecentStageOf(Mix(0, 1)), first);
  const uint32_t second = NewStage(1, "Iterator::Zip");
  EXPECT_NE(second, first);
  EXPECT_EQ(labeller_->RecentStageOf(Mix(0, 1)), second);
  EXPECT_EQ(labeller_->StageOf(Mix(0, 1), "Iterator::Zip", false), second);
}

TEST_F(LabellerTest, PipelinesOfOneShapeAreToldApartAndTheirInputsFollow) {
  labeller_->DatasetMade(0x100, 0, "RangeDataset", kTrainingLine);
  labeller_->DatasetMade(0x200, 0, "RangeDataset", kReadingLine);
  this_thread.labels.dataset = labeller_->DatasetBehind(0x100);
  const uint32_t first = NewStage(1, "Iterator::Root");
  this_thread.labels.dataset = labeller_->DatasetBehind(0x200);
  EXPECT_NE(NewStage(2, "Iterator::Root"), first);
  this_thread.labels.stage = first;
  const uint32_t dataset = Stage(NewStage(3, "Iterator::Root::Range")).dataset;
  EXPECT_EQ(catalog().Get<DatasetOpRecord>(dataset).stack, kTrainingLine);
}

}  // namespace
}  // namespace tfleak
