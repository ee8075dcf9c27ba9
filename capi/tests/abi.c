/* The promises of ndslab.h. test_abi.py makes a.h5, and runs each case by name. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ndslab.h>

#define EXPECT(want, call)                                                                        \
    do {                                                                                          \
        int got = (call);                                                                         \
        if (got != (want)) {                                                                      \
            fprintf(stderr, "line %d: status %d, not %s: %s\n", __LINE__, got, #want, ndslab_message()); \
            exit(1);                                                                              \
        }                                                                                         \
    } while (0)
#define OK(call) EXPECT(NDSLAB_OK, call)

static ndslab_handle file, x; /* x is 0, 1, 2, ... as int32, with shape (100, 10) */

static void mistakes(void) {
    int32_t cells[1000];
    ndslab_handle h;
    ndslab_info info;
    EXPECT(NDSLAB_NO_FILE, ndslab_open("none.h5", NULL, &h));
    assert(strstr(ndslab_message(), "none.h5"));
    EXPECT(NDSLAB_NO_OBJECT, ndslab_open_member(file, "none", &h));
    EXPECT(NDSLAB_INVALID, ndslab_open("a.h5", NULL, NULL));
    EXPECT(NDSLAB_INVALID, ndslab_open("a.h5", "{\"wrokers\": 1}", &h));
    EXPECT(NDSLAB_INVALID, ndslab_open("a.h5", "{\"key_hex\": \"secret\"}", &h));
    assert(!strstr(ndslab_message(), "secret"));
    assert(ndslab_open(NULL, NULL, &h) != NDSLAB_OK);
    EXPECT(NDSLAB_INVALID, ndslab_read(file, NULL, NULL, cells, sizeof cells, NULL));
    EXPECT(NDSLAB_INVALID, ndslab_read(x, NULL, NULL, cells, sizeof cells - 1, NULL));
    EXPECT(NDSLAB_INVALID, ndslab_read(x, NULL, NULL, NULL, sizeof cells, NULL));
    EXPECT(NDSLAB_INVALID, ndslab_read(x, NULL, "int33", cells, sizeof cells, NULL));
    EXPECT(NDSLAB_CONVERT, ndslab_read(x, NULL, "int8", cells, sizeof cells, NULL));
    EXPECT(NDSLAB_INDEX, ndslab_read(x, (ndslab_range[]){{99, 2, 1}, {0, 1, 1}}, NULL, cells, sizeof cells, NULL));
    EXPECT(NDSLAB_INDEX, ndslab_read(x, (ndslab_range[]){{0, -1, 0}, {0, 1, 1}}, NULL, cells, sizeof cells, NULL));
    EXPECT(NDSLAB_INDEX, ndslab_take(x, NULL, 2, (int64_t[]){0}, 1, NULL, cells, sizeof cells, NULL));
    EXPECT(NDSLAB_INDEX, ndslab_take(x, NULL, 0, (int64_t[]){100}, 1, NULL, cells, sizeof cells, NULL));
    EXPECT(NDSLAB_MEMORY, ndslab_check_memory("int32", 2, (int64_t[]){INT64_MAX, 2}));

    ndslab_data data = {.type = "str", .cells = &(ndslab_span){2, 3}, .heap = "abcd", .heap_size = 4};
    EXPECT(NDSLAB_INVALID, ndslab_save("b.h5/x", &data, NULL, NULL));
    data = (ndslab_data){.type = "int32", .rank = 2, .shape = (int64_t[]){INT64_MAX, 4}, .cells = cells};
    EXPECT(NDSLAB_INVALID, ndslab_save("b.h5/x", &data, NULL, NULL));
    EXPECT(NDSLAB_INVALID, ndslab_save("b.h5/x", NULL, NULL, NULL));
    data.rank = 0;
    EXPECT(NDSLAB_EXISTS, ndslab_save("a.h5/x", &data, NULL, NULL));

    OK(ndslab_close(x));
    EXPECT(NDSLAB_INVALID, ndslab_get_info(x, &info));
    EXPECT(NDSLAB_INVALID, ndslab_close(x));
    OK(ndslab_close(0));
}

static void text(void) {
    ndslab_handle names;
    ndslab_span spans[3];
    ndslab_bytes heap;
    OK(ndslab_open_member(file, "names", &names));
    OK(ndslab_close(file));
    EXPECT(NDSLAB_INVALID, ndslab_read(names, NULL, NULL, spans, sizeof spans, NULL));
    OK(ndslab_take(names, NULL, 0, (int64_t[]){2, 1, 0}, 3, NULL, spans, sizeof spans, &heap));
    assert(heap.size == 7 && !memcmp(heap.data, "ccc\0\0a", 7) && spans[2].offset == 5 && spans[2].size == 1);
    ndslab_free(heap.data);

    ndslab_attr *attrs;
    size_t count;
    OK(ndslab_get_attrs(x, &attrs, &count));
    assert(count == 1 && !strcmp(attrs->name, "units") && !attrs->error && !strcmp(attrs->value.heap, "nm"));
    OK(ndslab_set_attrs("a.h5/names", attrs, count, NULL));
    ndslab_free_attrs(attrs, count);
}

static void *reader(void *arg) {
    char name[32];
    snprintf(name, sizeof name, "none%d", *(int *)arg);
    for (int i = 0; i < 500; i++) {
        int32_t cell;
        ndslab_handle h;
        EXPECT(NDSLAB_NO_OBJECT, ndslab_open_member(file, name, &h));
        OK(ndslab_read(x, (ndslab_range[]){{i % 100, 1, 1}, {3, 1, 1}}, NULL, &cell, sizeof cell, NULL));
        assert(cell == i % 100 * 10 + 3 && strstr(ndslab_message(), name));
    }
    return NULL;
}

static void threads(void) {
    pthread_t thread[8];
    int id[8];
    for (int i = 0; i < 8; i++) {
        id[i] = i;
        assert(!pthread_create(&thread[i], NULL, reader, &id[i]));
    }
    for (int i = 0; i < 8; i++) pthread_join(thread[i], NULL);
}

static void forks(void) {
    int status;
    ndslab_handle h;
    if (fork() == 0) exit(ndslab_open("a.h5", NULL, &h) != NDSLAB_FORKED || !strstr(ndslab_message(), "forked"));
    assert(wait(&status) > 0 && status == 0);
    OK(ndslab_open("a.h5", NULL, &h));
}

static int stop(const ndslab_progress *progress) {
    assert(pthread_equal(pthread_self(), *(pthread_t *)progress->user));
    return 1;
}

static void cancels(void) {
    pthread_t self = pthread_self();
    const ndslab_data huge = {"int32", 1, (int64_t[]){1LL << 37}, &(int32_t){7}, (int64_t[]){0}, NULL, 0};
    ndslab_set_poll(stop, &self);
    EXPECT(NDSLAB_CANCELLED, ndslab_save("b.h5/x", &huge, NULL, NULL));
    assert(access("b.h5", F_OK) != 0);
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"mistakes", mistakes}, {"text", text}, {"threads", threads}, {"forks", forks}, {"cancels", cancels}};
    OK(ndslab_open("a.h5", "{\"workers\": 2, \"memory\": \"64MiB\"}", &file));
    OK(ndslab_open_member(file, "x", &x));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (argc == 2 && !strcmp(argv[1], cases[i].name)) return cases[i].run(), 0;
    return 2;
}
