{
  global:
    aligned_alloc; calloc; cfree; free; malloc; memalign; posix_memalign; pvalloc; realloc; valloc;
    mallinfo; malloc_size; malloc_stats; malloc_usable_size; mallopt; nallocx;
    __libc_calloc; __libc_cfree; __libc_free; __libc_malloc; __libc_memalign; __libc_pvalloc;
    __libc_realloc; __libc_valloc; __posix_memalign;
    tc_*;
    MallocExtension_*;
    _ZN22TCMallocImplementation6Ranges*;
  local:
    *;
};
