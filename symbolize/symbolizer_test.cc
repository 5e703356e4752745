#include "symbolize/symbolizer.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include <ctime>
#include <filesystem>
#include <fstream>

#include "capture/folder.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "symbolize/regular_file.h"

namespace tfleak {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr char kBuildId[] = "\x01\x23\x45\x67\x89\xab\xcd\xef";  // As in BUILD.

struct Site {
  uint64_t address;
  int line;
};

Site SiteIn(const char* function) {
  void* library = dlopen("symbolize/sample.so", RTLD_NOW);
  const void* address = nullptr;
  const int line = reinterpret_cast<int (*)(const void**)>(dlsym(library, function))(&address);
  Dl_info info;
  dladdr(address, &info);
  return {reinterpret_cast<uint64_t>(address) - reinterpret_cast<uint64_t>(info.dli_fbase), line};
}

class SymbolizerTest : public ::testing::Test {
 protected:
  SymbolizerTest() {
    fs::create_directories(folder_);
    fs::copy_file("symbolize/sample.so", library_);
  }
  ~SymbolizerTest() override { fs::remove_all(folder_); }

  ModuleSymbols Resolve(const Module& module) const {
    return Symbolizer(folder_).Resolve(module, {hidden_.address, exported_.address});
  }

  void Store(uint64_t address) const {
    Symbolizer symbolizer(folder_);
    symbolizer.Resolve(module_, {address});
    ASSERT_TRUE(symbolizer.Save().ok());
  }

  std::vector<std::string> Stores() const { return *ListFiles(folder_, ".symbols"); }

  const std::string folder_ = ::testing::TempDir() + "/capture";
  const std::string library_ = folder_ + "/sample.so";
  const std::string script_ = folder_ + "/train\t\xff.py";
  const Module module_{library_, kBuildId};
  const Site hidden_ = SiteIn("InHidden");
  const Site exported_ = SiteIn("InExported");
  const int64_t later_ = std::time(nullptr) + 60;
};

TEST_F(SymbolizerTest, AnswersInTheOrderAsked) {
  const ModuleSymbols found = Symbolizer(folder_).Resolve(
      module_, {exported_.address, 1, hidden_.address, exported_.address});
  EXPECT_EQ(found.warning, "");
  ASSERT_THAT(found.symbols, SizeIs(4));
  EXPECT_EQ(found.symbols[0].function, "InExported");
  EXPECT_THAT(found.symbols[0].file, EndsWith("sample.cc"));
  EXPECT_EQ(found.symbols[0].line, exported_.line);
  EXPECT_EQ(found.symbols[1].function, "");
  EXPECT_EQ(found.symbols[2].function, "sample::Hidden");
  EXPECT_EQ(found.symbols[3].function, "InExported");
}

TEST_F(SymbolizerTest, InlinedCodeHasTheLineThatCalledIt) {
  EXPECT_EQ(Resolve(module_).symbols[0].line, hidden_.line);
}

TEST_F(SymbolizerTest, StrippedLibraryLendsNoNeighboursName) {
  fs::remove(library_);
  fs::copy_file("symbolize/stripped.so", library_);
  const ModuleSymbols found = Resolve(module_);
  EXPECT_EQ(found.symbols[0].function, "");
  EXPECT_EQ(found.symbols[1].function, "InExported");
  EXPECT_EQ(found.symbols[1].file, "");
}

TEST_F(SymbolizerTest, FollowsTheLinkToADebugFile) {
  const Symbol found = Resolve({"symbolize/stripped.so", kBuildId}).symbols[0];
  EXPECT_EQ(found.function, "sample::Hidden");
  EXPECT_EQ(found.line, hidden_.line);
}

TEST_F(SymbolizerTest, MatchesByHeadWithoutABuildId) {
  const uint64_t hash = Fingerprint(RegularFile(library_).Read(0, 512));
  EXPECT_EQ(Resolve({library_, "", 512, hash}).symbols[1].function, "InExported");
}

TEST_F(SymbolizerTest, AnotherBuildIsNamedAndGivesNoNames) {
  for (const Module& other :
       {Module{library_, "other"}, Module{library_, "", 512, 7},
        Module{library_, "", 0, Fingerprint("")}, Module{library_, "", UINT64_MAX, 7}}) {
    const ModuleSymbols found = Resolve(other);
    EXPECT_THAT(found.warning, AllOf(HasSubstr(library_), HasSubstr("changed")));
    EXPECT_EQ(found.symbols[1].function, "");
  }
}

TEST_F(SymbolizerTest, FifoCountsAsMissing) {
  fs::remove(library_);
  ASSERT_EQ(mkfifo(library_.c_str(), 0600), 0);
  ASSERT_EQ(mkfifo((folder_ + "/0.symbols").c_str(), 0600), 0);
  EXPECT_THAT(Resolve(module_).warning, AllOf(HasSubstr(library_), HasSubstr("missing")));
  EXPECT_THAT(Symbolizer(folder_).Source(library_, 1, later_).lines, IsEmpty());
}

TEST_F(SymbolizerTest, StoredNamesOutliveTheLibrary) {
  Store(hidden_.address);
  Store(exported_.address);
  ASSERT_THAT(Stores(), SizeIs(1));
  EXPECT_EQ(fs::status(Stores()[0]).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::remove(library_);
  const ModuleSymbols found = Resolve(module_);
  EXPECT_EQ(found.warning, "");
  EXPECT_EQ(found.symbols[0].function, "sample::Hidden");
  EXPECT_EQ(found.symbols[1].line, exported_.line);
}

TEST_F(SymbolizerTest, TwoViewersKeepEachOthersAnswers) {
  Symbolizer slow(folder_);
  slow.Resolve(module_, {hidden_.address});
  Store(exported_.address);
  ASSERT_TRUE(slow.Save().ok());
  fs::remove(library_);
  EXPECT_EQ(Resolve(module_).warning, "");
}

TEST_F(SymbolizerTest, DamagedStoreCountsAsEmpty) {
  Store(hidden_.address);
  fs::resize_file(Stores()[0], fs::file_size(Stores()[0]) - 20);
  fs::remove(library_);
  EXPECT_EQ(Resolve(module_).symbols[0].function, "");
}

TEST_F(SymbolizerTest, SavesOnlyWhatIsNewAndNamesAFolderThatRefuses) {
  Symbolizer symbolizer(folder_ + "/absent");
  EXPECT_TRUE(symbolizer.Save().ok());
  symbolizer.Resolve(module_, {hidden_.address});
  EXPECT_THAT(symbolizer.Save().ToString(), HasSubstr("/absent"));
}

TEST_F(SymbolizerTest, StoredSourceOutlivesTheFile) {
  std::ofstream(script_) << "1\n2\n3\n4\n5\r\n\n\tx = '\\\xff'\n";
  Symbolizer first(folder_);
  first.Source(script_, 7, later_);
  ASSERT_TRUE(first.Save().ok());
  fs::remove(script_);
  const SourceLines source = Symbolizer(folder_).Source(script_, 7, later_);
  EXPECT_EQ(source.first_line, 3);
  EXPECT_THAT(source.lines, ElementsAre("3", "4", "5", "", "\tx = '\\\xff'"));
}

TEST_F(SymbolizerTest, AContainersSourceIsReadUnderItsRoot) {
  std::ofstream(script_) << "kept = []\nfor x in xs:\n  kept.append(x)\nfit(kept)\n";
  const fs::path script(script_);
  const std::string inside = "/" + script.filename().string();
  Symbolizer symbolizer(folder_, script.parent_path());
  EXPECT_THAT(symbolizer.Source(inside, 1, later_).lines, Contains("kept = []"));
  EXPECT_EQ(symbolizer.UseOf({"kept"}, inside, 2, later_).value_or(NameUse{}).line, 4);
}

TEST_F(SymbolizerTest, NoSourceIfEditedAfterTheStartOrTooShort) {
  std::ofstream(script_) << "pass\n";
  Symbolizer symbolizer(folder_);
  EXPECT_THAT(symbolizer.Source(script_, 1, later_).lines, ElementsAre("pass"));
  EXPECT_THAT(symbolizer.Source(script_, 1, later_ - 120).lines, IsEmpty());
  EXPECT_THAT(symbolizer.Source(script_, 2, later_).lines, IsEmpty());
}

}  // namespace
}  // namespace tfleak
