#include "report/analysis/shapes.h"

#include <algorithm>
#include <cmath>

#include "gtest/gtest.h"

namespace tfleak {
namespace {

template <typename Level>
Shape ShapeOf(Level level) {
  Series x;
  Series y;
  for (int pass = 0; pass < 120; ++pass) {
    x.push_back(pass);
    y.push_back(1e6 * level(pass));
  }
  return FindShape(x, y, 12, 0);
}

TEST(Shapes, EachCurveHasItsShape) {
  EXPECT_EQ(ShapeOf([](double x) { return std::sin(x); }).kind, Shape::kFlat);
  EXPECT_EQ(ShapeOf([](double x) { return x; }).kind, Shape::kSteady);
  EXPECT_EQ(ShapeOf([](double x) { return std::min(x, 70.0); }).kind, Shape::kStopped);
  EXPECT_EQ(ShapeOf([](double x) { return 9 * std::min(x, 30.0) + x; }).kind, Shape::kSteady);
  const Shape filling = ShapeOf([](double x) { return 1 - std::exp(-x / 60); });
  EXPECT_EQ(filling.kind, Shape::kSlowing);
  EXPECT_NEAR(filling.plateau, 1e6, 5e4);
}

TEST(Shapes, GrowthThatBeginsLateCountsIfItGoesOnToTheEnd) {
  EXPECT_EQ(ShapeOf([](double x) { return std::max(x, 109.0); }).kind, Shape::kSteady);
  EXPECT_EQ(ShapeOf([](double x) { return std::clamp(x, 100.0, 108.0); }).kind, Shape::kStopped);
}

TEST(Shapes, APileBuildsUpAndABatchDoesNot) {
  EXPECT_TRUE(Recurs({0, 1, 2, 3, 4, 0, 1}, {0, 0, 0, 0, 0, 4, 0}));
  EXPECT_FALSE(Recurs({0, 1, 2, 3, 4, 0, 1}, {0, 0, 1, 2, 3, 4, 0}));
}

TEST(Shapes, EverLargerModelsThatReplaceEachOtherAreNotKept) {
  EXPECT_TRUE(EveryPassKeeps({0, 1, 3, 7}, {0, 1, 3, 7}, 0.5));
  EXPECT_FALSE(EveryPassKeeps({0, 1, 2, 4}, {0, 0, 0, 4}, 0.5));
  EXPECT_TRUE(EveryPassKeeps({0, 0, 2, 3}, {0, 1, 2, 3}, 0.5)) << "a temporary at the first point";
  EXPECT_FALSE(EveryPassKeeps({0, 0, 0, 0}, {0, 1, 2, 3}, 0.5)) << "each replaces an older block";
}

}  // namespace
}  // namespace tfleak
