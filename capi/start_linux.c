/* Go's runtime would start as the library is loaded. It would raise the host's limit on open
 * files, and end the process if `ulimit -v` left it too little. So the linker sends three of its
 * calls here (see start_linux.go), and it starts at the first call, which can fail with a status. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "start.h"

#define MIB ((int64_t)1 << 20)

/* What the runtime maps as it starts: 1,097 MiB of tables that it hardly touches, the
 * heap's index and first arena, and the malloc arena of its first thread. */
#define RUNTIME_SIZE (1280 * MIB)
#define LEAST_SPARE (256 * MIB)
#define MOST_SPARE (1024 * MIB)

/* glibc's own choice when `ulimit -s` gives none. */
#define STACK_SIZE (2 * MIB)

/* Under a limit, some addresses are held back for Go's heap and threads. Otherwise the
 * host could take the last of them, as could malloc, which wants 64 MiB for each thread. */
static struct {
    pthread_mutex_t lock;
    char *start; /* NULL if there is no limit */
    _Atomic int64_t size;
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

int64_t set_aside(void) { return spare.size; }

void *__real_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset);
int __real_pthread_attr_init(pthread_attr_t *attr);

/* Gives up a little of the spare. Returns 0 if none is left. */
static int draw_on_spare(void) {
    pthread_mutex_lock(&spare.lock);
    int some = spare.size > 0;
    if (some) munmap(spare.start + (spare.size -= MIB), MIB);
    pthread_mutex_unlock(&spare.lock);
    return some;
}

/* A forked child cannot use this runtime, and may want to start another. */
static void drop_spare(void) {
    if (spare.size > 0) munmap(spare.start, spare.size);
    spare.size = 0;
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int file, off_t offset) {
    void *start;
    do start = __real_mmap(at, size, protection, flags, file, offset);
    while (start == MAP_FAILED && errno == ENOMEM && draw_on_spare());
    return start;
}

static void *map_addresses(size_t size) {
    return __wrap_mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* Go calls this just before it starts a thread. */
int __wrap_pthread_attr_init(pthread_attr_t *attr) {
    int error = __real_pthread_attr_init(attr);
    if (error != 0 || spare.start == NULL) return error;
    const size_t room = 4 * STACK_SIZE; /* others may be starting threads too */
    void *trial = map_addresses(room);
    if (trial != MAP_FAILED) munmap(trial, room);
    return pthread_attr_setstacksize(attr, STACK_SIZE);
}

/* What counts against the limit, or 0 if there is no /proc to tell. */
static int64_t addresses_in_use(void) {
    char statm[32] = "";
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    ssize_t size = read(file, statm, sizeof statm - 1);
    close(file);
    return size > 0 ? atoll(statm) * getpagesize() : 0;
}

/* Checks that the runtime fits under the limit, and takes the spare. */
static int make_room(caller *c) {
    struct rlimit limit;
    if (spare.start != NULL || getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > INT64_MAX) return NDSLAB_OK;
    int64_t room = (int64_t)limit.rlim_cur - addresses_in_use() - RUNTIME_SIZE;
    int64_t size = MIN(MAX(room / 4 / MIB * MIB, LEAST_SPARE), MOST_SPARE);
    void *start = room < size ? MAP_FAILED : map_addresses(size);
    if (start != MAP_FAILED) {
        spare.start = start;
        spare.size = size;
        pthread_atfork(NULL, NULL, drop_spare);
        return NDSLAB_OK;
    }
    long long has = limit.rlim_cur / 1024, needs = has + (MAX(size - room, 0) + 16 * MIB) / 1024;
    snprintf(c->message, sizeof c->message,
             "ndslab needs 1.5 GiB of address space to start, though it uses little of it as memory: "
             "raise `ulimit -v` from %lld to at least %lld",
             has, needs);
    return NDSLAB_MEMORY;
}

/* The runtime's first thread, from when it is asked for until it has started. */
static void *(*_Atomic first_thread)(void *);
static void *first_argument;

void __wrap_x_cgo_sys_thread_create(void *(*run)(void *), void *argument) {
    first_argument = argument;
    first_thread = run;
}

static int start_first_thread(caller *c) {
    int refusal = make_room(c);
    if (refusal) return refusal;
    struct rlimit before, after;
    int known = getrlimit(RLIMIT_NOFILE, &before) == 0;

    pthread_attr_t attr;
    pthread_t thread;
    __wrap_pthread_attr_init(&attr);
    int error = pthread_create(&thread, &attr, first_thread, first_argument);
    pthread_attr_destroy(&attr);
    if (error != 0) {
        snprintf(c->message, sizeof c->message, "ndslab cannot start a thread: %s", strerror(error));
        return NDSLAB_FAILED;
    }
    pthread_detach(thread);
    go_started();

    /* Go has set the limit to one below the most. Any other value is the host's doing. */
    if (known && getrlimit(RLIMIT_NOFILE, &after) == 0 && after.rlim_cur == before.rlim_max - 1) {
        setrlimit(RLIMIT_NOFILE, &before);
    }
    first_thread = NULL;
    return NDSLAB_OK;
}

int start_runtime(caller *c) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (first_thread == NULL) return NDSLAB_OK;
    pthread_mutex_lock(&lock);
    int status = first_thread == NULL ? NDSLAB_OK : start_first_thread(c);
    pthread_mutex_unlock(&lock);
    return status;
}
