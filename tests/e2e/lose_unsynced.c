// Preloaded into the server, this keeps in $SYNCED_COPIES what a power cut would leave of each file: its content at
// its last sync. With $IGNORE_SYNCS it keeps nothing, as a disk that lies would.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int fsync(int file) {
  char link[64], path[PATH_MAX] = {0}, copy[PATH_MAX], partial[PATH_MAX], buffer[1 << 16];
  struct stat status;
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (fstat(file, &status) || readlink(link, path, sizeof path - 1) < 0) abort();
  if (!S_ISREG(status.st_mode) || !strstr(path, "warren.db") || getenv("IGNORE_SYNCS")) return 0;

  snprintf(copy, sizeof copy, "%s%s", getenv("SYNCED_COPIES"), strrchr(path, '/'));
  snprintf(partial, sizeof partial, "%s/partial", getenv("SYNCED_COPIES"));
  int out = open(partial, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  ssize_t count;
  for (off_t at = 0; (count = pread(file, buffer, sizeof buffer, at)) > 0; at += count) {
    if (write(out, buffer, count) != count) abort();
  }
  if (count < 0 || close(out) || rename(partial, copy)) abort();
  return 0;
}

int fdatasync(int file) { return fsync(file); }
