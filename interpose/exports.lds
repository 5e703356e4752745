{
  global:
    malloc; free; calloc; realloc; reallocarray; memalign; aligned_alloc; posix_memalign;
    valloc; pvalloc; malloc_usable_size; cfree; free_sized; free_aligned_sized;
    __asan_default_options;
    _Znwm*; _Znam*; _ZdlPv*; _ZdaPv*;
    mmap; mmap64; munmap; mremap;
    pthread_create; dlclose; _exit; _Exit;
    execl; execle; execlp; execv; execve; execvp; execvpe; fexecve;
    tfleak_attach_1; tfleak_step; tfleak_flush; tfleak_sample_finely;
  local: *;
};
