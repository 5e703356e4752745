#include "symbolize/names.h"

#include "gtest/gtest.h"

namespace tfleak {
namespace {

TEST(ShortName, KeepsScopesAndDropsParameters) {
  EXPECT_EQ(ShortName("_ZN10tensorflow15OpKernelContextC2EPNS0_6ParamsEi"),
            "tensorflow::OpKernelContext::OpKernelContext");
  EXPECT_EQ(ShortName("_Znwm"), "operator new");
  EXPECT_EQ(ShortName("_Znam"), "operator new[]");
  EXPECT_EQ(ShortName("_ZThn8_N1a1BD1Ev"), "a::B::~B");
}

TEST(ShortName, DropsClonesAndVersions) {
  EXPECT_EQ(ShortName("_ZN1a1fEv.isra.0.cold"), "a::f");
  EXPECT_EQ(ShortName("dict_resize.part.0"), "dict_resize");
  EXPECT_EQ(ShortName("fopen@@GLIBC_2.2.5"), "fopen");
}

TEST(ShortName, LeavesAloneWhatIsNotMangled) {
  EXPECT_EQ(ShortName("f"), "f");  // The mangled form of the type float.
  EXPECT_EQ(ShortName("_Z!"), "_Z!");
}

TEST(ShortName, ReadsNamesTooLongForTheRuntime) {
  EXPECT_EQ(ShortName("_ZN1a2OpIiE7ComputeE" + std::string(3000, 'i')), "a::Op::Compute");
}

TEST(ShortName, ReadsWhatItCanOfAnUnknownMangling) {
  EXPECT_EQ(ShortName("_ZN2tf12_GLOBAL__N_14CopyIiTnT_Ll20EEEvv"), "tf::Copy");
}

TEST(ShortenDemangled, DropsReturnTypesArgumentsTagsAndHiddenNamespaces) {
  EXPECT_EQ(ShortenDemangled("std::pair<int, char const*> const& tf::(anonymous namespace)::Op<"
                             "Eigen::Cpu, void (*)(int)>::Name[abi:cxx11]<3>(int) const &"),
            "tf::Op::Name");
  EXPECT_EQ(ShortenDemangled("std::__cxx11::basic_string<char>::_M_mutate(unsigned long)"),
            "std::basic_string::_M_mutate");
  EXPECT_EQ(ShortenDemangled("decltype ({parm#1}->x) absl::lts_20240116::f<int>(int)"), "absl::f");
  EXPECT_EQ(ShortenDemangled("std::enable_if<(2)<(3), A<((2)>(1))> >::type f<2>()"), "f");
}

TEST(ShortenDemangled, KeepsOperators) {
  EXPECT_EQ(ShortenDemangled("S& a::operator<< <int>(S&, int)"), "a::operator<<");
  EXPECT_EQ(ShortenDemangled("void a::F<int>::operator()<char>(char) const"), "a::F::operator()");
  EXPECT_EQ(ShortenDemangled("a::B::operator bool() const"), "a::B::operator bool");
  EXPECT_EQ(ShortenDemangled("a::B<&a::operator< >::operator*=(int)"), "a::B::operator*=");
  EXPECT_EQ(ShortenDemangled("a::operator_count(int)"), "a::operator_count");
}

TEST(ShortenDemangled, NamesLambdasAfterTheFunctionAroundThem) {
  for (const char* name : {
           "tf::Foo::Bar(int) const::{lambda(long, long)#2}::operator()(long, long) const",
           "tf::Foo::Bar(int)::$_3::operator()() const",
           "std::_Function_handler<void (long, long), tf::Foo<A, B>::Bar(int, int)::{lambda(long, "
           "long)#1}>::_M_invoke(std::_Any_data const&, long&&, long&&)",
           "void absl::lts_20260526::internal_any_invocable::LocalInvoker<false, void, "
           "tf::Foo::Bar()::$_0 const&, int>(State*)",
       }) {
    EXPECT_EQ(ShortenDemangled(name), "tf::Foo::Bar::{lambda}") << name;
  }
}

TEST(ShortenDemangled, KeepsTheTrampolineOfAPlainFunction) {
  EXPECT_EQ(ShortenDemangled("std::_Function_handler<S (), S (*)()>::_M_invoke(D const&)"),
            "std::_Function_handler::_M_invoke");
}

TEST(ShortenDemangled, RefusesUnbalancedBrackets) { EXPECT_EQ(ShortenDemangled("f<int(x"), ""); }

}  // namespace
}  // namespace tfleak
