package ndslab_test

import (
	"errors"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

func TestOnlySaveDropsFractions(t *testing.T) {
	ctx, name, half, whole := t.Context(), t.TempDir()+"/a.zarr", nd.Scalar(2.5), ndslab.Spec{Type: nd.Int64}
	noError(t, ndslab.Save(ctx, name+"/saved", half, whole, nil))
	w := must(ndslab.Create(ctx, name+"/made", nil, whole, nil))
	defer w.Abort()
	parts := must(ndslab.EditParts(ctx, name+"/saved", nil))
	_, part := parts.Write(ctx, nil, half)
	for what, err := range map[string]error{
		"a write": w.Write(ctx, nil, half),
		"a part":  part,
		"a fill":  ndslab.Save(ctx, name+"/filled", nd.Scalar(int64(1)), ndslab.Spec{Fill: half}, nil),
	} {
		if !errors.Is(err, nd.ErrConvert) {
			t.Errorf("%s of 2.5 gave %v", what, err)
		}
	}
}
