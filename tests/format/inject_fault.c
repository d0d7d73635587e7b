// Preloaded into the command: the FAULT_AT-th call that changes a file kills the process, or with FAULT=full fails
// for lack of space, as do all later ones; with FAULT=once only that one fails. Each fault is noted on standard error.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fails(const char* call) {
  static int calls = 0;
  const char* fault = getenv("FAULT");
  const int at = atoi(getenv("FAULT_AT"));
  if (++calls < at || (calls > at && strcmp(fault, "full") != 0)) return 0;
  fprintf(stderr, "injected at %s\n", call);
  if (strcmp(fault, "kill") == 0) raise(SIGKILL);
  errno = ENOSPC;
  return 1;
}

#define INTERCEPT(result, name, parameters, arguments, applies)       \
  result name parameters {                                            \
    if ((applies) && fails(#name)) return -1;                         \
    return ((result(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
  }

INTERCEPT(ssize_t, write, (int file, const void* bytes, size_t size), (file, bytes, size), file > 2)
INTERCEPT(ssize_t, copy_file_range, (int from, off64_t* in, int to, off64_t* out, size_t size, unsigned flags),
          (from, in, to, out, size, flags), 1)
INTERCEPT(int, fsync, (int file), (file), 1)
INTERCEPT(int, link, (const char* from, const char* to), (from, to), 1)
INTERCEPT(int, linkat, (int a, const char* from, int b, const char* to, int flags), (a, from, b, to, flags), 1)
INTERCEPT(int, rename, (const char* from, const char* to), (from, to), 1)
INTERCEPT(int, unlink, (const char* path), (path), strcmp(getenv("FAULT"), "kill") == 0)
