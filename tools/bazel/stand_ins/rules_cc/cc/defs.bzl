"""The rules that Bazel's own tools load from @rules_cc, as their built-in forms."""

# buildifier: disable=native-cc
def cc_library(**attributes):
    native.cc_library(**attributes)

# buildifier: disable=native-cc
def cc_binary(**attributes):
    native.cc_binary(**attributes)

# buildifier: disable=native-cc
def cc_toolchain(**attributes):
    native.cc_toolchain(**attributes)

# buildifier: disable=native-cc
def cc_toolchain_suite(**attributes):
    native.cc_toolchain_suite(**attributes)
