package(default_visibility = ["//visibility:public"])

exports_files([
    "lib/liblzma.so.5",
    "lib/libunwind.so.8",
    "share/d3.min.js",
])

# Abseil's archives depend on each other in no simple order, so they become one.
genrule(
    name = "absl_archive",
    srcs = glob(
        ["lib/libabsl_*.a"],
        exclude = ["lib/libabsl_*test*.a"],
    ),
    outs = ["libabsl.a"],
    cmd = "{ echo create $@; printf 'addlib %s\\n' $(SRCS); echo save; } | ar -M",
)

cc_library(
    name = "absl",
    srcs = ["libabsl.a"],
    hdrs = glob(["include/absl/**"]),
    includes = ["include"],
    linkopts = ["-pthread"],
)

cc_library(
    name = "cli11",
    hdrs = glob(["include/CLI/**"]),
    includes = ["include"],
)

cc_library(
    name = "elfutils",
    srcs = [
        # do not sort
        "lib/libdw.a",
        "lib/libelf.a",
        "lib/libbz2.a",
        "lib/liblzma.a",
        "lib/libzstd.a",
    ],
    hdrs = glob([
        "include/elfutils/**",
        "include/*elf.h",
    ]) + ["include/dwarf.h"],
    includes = ["include"],
    deps = [":zlib"],
)

cc_library(
    name = "gtest_main",
    testonly = True,
    srcs = [
        # do not sort
        "lib/libgtest_main.a",
        "lib/libgmock.a",
        "lib/libgtest.a",
    ],
    hdrs = glob([
        "include/gmock/**",
        "include/gtest/**",
    ]),
    includes = ["include"],
    linkopts = ["-pthread"],
)

cc_library(
    name = "json",
    hdrs = glob(["include/nlohmann/**"]),
    includes = ["include"],
)

cc_library(
    name = "libunwind_headers",
    hdrs = glob(["include/libunwind*.h"]),
    includes = ["include"],
)

cc_import(
    name = "tcmalloc_minimal",
    static_library = "lib/libtcmalloc_minimal.a",
    alwayslink = True,
)

cc_library(
    name = "protozero",
    hdrs = glob(["include/protozero/**"]),
    includes = ["include"],
)

cc_library(
    name = "zlib",
    srcs = ["lib/libz.a"],
    hdrs = glob(["include/z*.h"]),
    includes = ["include"],
)
