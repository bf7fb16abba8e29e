// Preloaded into the server, this fails its writes while $DISK/full exists, and its syncs while $DISK/broken does.
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is(const char *state) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", getenv("DISK"), state);
  return access(path, F_OK) == 0;
}

ssize_t pwrite(int file, const void *bytes, size_t count, off_t at) {
  if (is("full")) return errno = ENOSPC, -1;
  return syscall(SYS_pwrite64, file, bytes, count, at);
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t at) { return pwrite(file, bytes, count, at); }

int fsync(int file) {
  if (is("broken")) return errno = EIO, -1;
  return syscall(SYS_fsync, file);
}

int fdatasync(int file) { return fsync(file); }
