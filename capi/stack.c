#include "_cgo_export.h"
#include "ndslab_join.h"

ENTRY(stack_open,
      (const char *const *files, size_t count, const char *path, const char *options, ndslab_handle *stack,
       ndslab_stack_report *report),
      files, count, path, options, stack, report)
ENTRY(stack_read,
      (ndslab_handle stack, void *cells, size_t size, ndslab_bytes *heap, ndslab_stack_report *report),
      stack, cells, size, heap, report)
ENTRY(stack_read_all, (const ndslab_stack_part *parts, size_t count), (ndslab_stack_part *)parts, count)
ENTRY(stack_describe, (ndslab_handle stack, ndslab_bytes *json), stack, json)
ENTRY(stack_attrs, (ndslab_handle stack, ndslab_attr **attrs, size_t *count), stack, attrs, count)

PUBLIC void ndslab_free_stack_report(ndslab_stack_report *report) {
    if (report == NULL) return;
    for (size_t i = 0; i < report->bad_count; i++) free((void *)report->bad[i].reason);
    free(report->bad);
    report->bad = NULL;
    report->bad_count = 0;
}
