# No landing pads: the job's exceptions unwind through the wrappers with the job's own runtime.
COPTS = [
    "-fasynchronous-unwind-tables",
    "-fno-exceptions",
    "-fno-plt",
    "-fno-rtti",
    "-fno-stack-protector",
    "-fno-threadsafe-statics",
    "-fomit-frame-pointer",
    "-fvisibility=hidden",
]

HOOKS = glob(["hooks/*_hooks.cc"])

cc_library(
    name = "recorder",
    srcs = glob(
        ["**/*.cc"],
        exclude = HOOKS + [
            "**/*_test.cc",
            "hooks/lifetime.cc",
        ],
    ),
    hdrs = glob(["**/*.h"]),
    copts = COPTS,
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    deps = [
        "//capture:byte_size",
        "//capture:strings",
        "//capture:variables",
        "//capture:writer",
        "//capture/searches:records",
        "@prefix//:libunwind_headers",
    ],
)

cc_binary(
    name = "libtfleak.so",
    srcs = HOOKS + ["hooks/lifetime.cc"],
    copts = COPTS + ["-fno-builtin"],
    features = ["-supports_start_end_lib"],  # Only gold has it.
    linkopts = [
        "-fuse-ld=bfd",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-z,now",
        "-Wl,-z,nodelete",
        "-Wl,-z,defs",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        "exports.lds",
        ":recorder",
    ],
)

[cc_test(
    name = test[:-len(".cc")],
    srcs = [test],
    deps = [
        ":recorder",
        "@prefix//:gtest_main",
    ],
) for test in glob(["**/*_test.cc"])]
