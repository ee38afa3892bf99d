/* A library to preload, which makes the call that $FAILING_CALL names report a full disk. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fails(const char *call) {
    const char *failing = getenv("FAILING_CALL");
    return failing != NULL && strcmp(failing, call) == 0;
}

static int is_written_file(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

int fsync(int descriptor) {
    if (fails(is_written_file(descriptor) ? "fsync" : "fsync of the folder")) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_fsync, descriptor);
}

int close(int descriptor) {
    int is_failing = fails("close") && is_written_file(descriptor);
    int result = syscall(SYS_close, descriptor);
    if (is_failing) {
        errno = ENOSPC;
        return -1;
    }
    return result;
}
