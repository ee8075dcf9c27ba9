#include "_cgo_export.h"

ENTRY(get_attrs, (ndslab_handle object, ndslab_attr **attrs, size_t *count), object, attrs, count)

PUBLIC void ndslab_free_attrs(ndslab_attr *attrs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ndslab_data *value = &attrs[i].value;
        const void *parts[] = {attrs[i].name, attrs[i].error, value->type, value->shape, value->cells, value->heap};
        for (size_t j = 0; j < sizeof parts / sizeof *parts; j++) free((void *)parts[j]);
    }
    free(attrs);
}
