package ndslab_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

func TestTroubleIsNotTakenForDamage(t *testing.T) {
	jobs := map[string]func(context.Context, *ndslab.Options) error{
		"salvage": func(ctx context.Context, o *ndslab.Options) error {
			_, err := ndslab.Copy(ctx, "a.zarr", "b.h5/x", ndslab.CopySpec{Salvage: true}, o)
			return err
		},
		"verify": func(ctx context.Context, o *ndslab.Options) error {
			for _, err := range ndslab.Verify(ctx, "a.zarr", o) {
				return err
			}
			return nil
		},
		"skip-bad": func(ctx context.Context, o *ndslab.Options) error {
			s, err := ndslab.NewStack(ctx, []string{"good.zarr", "a.zarr"}, "", ndslab.StackSpec{SkipBad: true}, o)
			if err == nil {
				_, _, err = s.Read(ctx)
			}
			return err
		},
	}
	for _, trouble := range []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EIO, fs.ErrPermission, storage.ErrChanged, errors.New("503")} {
		for name, job := range jobs {
			store := storage.NewMemory()
			for _, location := range []string{"good.zarr", "a.zarr"} {
				noError(t, ndslab.Save(t.Context(), location, counting(1, 4, 4), ndslab.Spec{Chunks: nd.Shape{2, 4}}, &ndslab.Options{Store: store}))
			}
			failing := storagetest.Intercept(store, func(call storagetest.Call) error {
				if strings.HasSuffix(call.Name, "a.zarr/c/1/0") {
					return trouble
				}
				return nil
			})
			if err := job(t.Context(), &ndslab.Options{Store: failing}); !errors.Is(err, trouble) {
				t.Errorf("%s with %q: got %v", name, trouble, err)
			}
		}
	}
}
