"""The rules that the layers of libtfleak.so share."""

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

# Each may use only those after it.
_LAYERS = ["attach", "hooks", "keepers", "recording", "probes", "system"]

def layer(name, deps, copts = [], **options):
    """A library of all sources in the package, which only the layers above can see, and its tests.

    Args:
      name: The layer, which is also its folder.
      deps: What it uses.
      copts: Options besides COPTS.
      **options: Further attributes of the library.
    """
    above = ["//interpose/%s:__pkg__" % other for other in _LAYERS[:_LAYERS.index(name)]]
    native.cc_library(
        name = name,
        srcs = native.glob(["**/*.cc"], exclude = ["**/*_test.cc"]),
        hdrs = native.glob(["**/*.h"]),
        copts = COPTS + copts,
        # Layers share hidden symbols, so none can be a shared object by itself.
        linkstatic = True,
        visibility = above + ["//interpose:__pkg__"],
        deps = deps,
        **options
    )
    for test in native.glob(["**/*_test.cc"]):
        native.cc_test(
            name = test[:-len(".cc")],
            srcs = [test],
            deps = [name, "@prefix//:gtest_main"],
        )
