/* What the library must not do to the program that it is in. test_abi.py runs each case by name. */
#define _POSIX_C_SOURCE 200809L
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ndslab.h>

extern char **environ;

static int save(void) {
    const ndslab_data seven = {"int32", 0, NULL, &(int32_t){7}, NULL, NULL, 0};
    return ndslab_save("a.h5/x", &seven, NULL, "{\"overwrite\": true}");
}

static struct rlimit get_limit(int resource) {
    struct rlimit limit;
    assert(getrlimit(resource, &limit) == 0);
    return limit;
}

static void set_limit(int resource, rlim_t soft) {
    assert(setrlimit(resource, &(struct rlimit){soft, get_limit(resource).rlim_max}) == 0);
}

/* The program starts again under the limit, as it would from a shell. */
static void addresses(char **argv) {
    const rlim_t gigabyte = 1000000000;
    if (get_limit(RLIMIT_AS).rlim_cur != gigabyte / 2) {
        set_limit(RLIMIT_AS, gigabyte / 2);
        execv(argv[0], argv);
        abort();
    }
    assert(save() == NDSLAB_MEMORY);
    assert(strstr(ndslab_message(), "ulimit -v"));
    set_limit(RLIMIT_AS, 2 * gigabyte);
    assert(save() == NDSLAB_OK);
}

static void files(void) {
    set_limit(RLIMIT_NOFILE, 100);
    assert(save() == NDSLAB_OK);
    assert(get_limit(RLIMIT_NOFILE).rlim_cur == 100);
}

/* setenv would put a copy in place of the program's own entry. */
static void environment(void) {
    static char entry[] = "NEW=1", *entries[] = {entry, NULL};
    assert(save() == NDSLAB_OK);
    environ = entries;
    assert(save() == NDSLAB_OK);
    assert(environ == entries && entries[0] == entry && entries[1] == NULL);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    if (!strcmp(argv[1], "addresses")) return addresses(argv), 0;
    if (!strcmp(argv[1], "files")) return files(), 0;
    if (!strcmp(argv[1], "environment")) return environment(), 0;
    return 2;
}
