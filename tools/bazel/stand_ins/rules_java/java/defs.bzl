"""The rules that Bazel's own tools load from @rules_java, as their built-in forms."""

# buildifier: disable=native-java
def java_binary(**attributes):
    native.java_binary(**attributes)

# buildifier: disable=native-java
def java_import(**attributes):
    native.java_import(**attributes)

# buildifier: disable=native-java
def java_library(**attributes):
    native.java_library(**attributes)

# buildifier: disable=native-java
def java_runtime(**attributes):
    native.java_runtime(**attributes)

# buildifier: disable=native-java
def java_toolchain(**attributes):
    native.java_toolchain(**attributes)
