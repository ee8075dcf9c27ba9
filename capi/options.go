package main

// #include "entry.h"
import "C"

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/locate"
)

// common is the options that every call on a location takes. A call with more
// embeds it in a struct of its own.
type common struct {
	Memory         byteCount       `json:"memory"`
	Workers        uint16          `json:"workers"`
	Key            hexKey          `json:"key_hex"`
	At             instant         `json:"at"`
	Overwrite      bool            `json:"overwrite"`
	Format         string          `json:"format"`
	StorageOptions map[string]text `json:"storage_options"`
	FillMissing    bool            `json:"fill_missing"`
	ExternalDirs   []text          `json:"external_dirs"`
	Decode         bool            `json:"decode"`
}

func (o *common) options() *ndslab.Options {
	storageOptions := make(map[string]string, len(o.StorageOptions))
	for name, value := range o.StorageOptions { // a key among them may be any bytes
		storageOptions[name] = string(value)
	}
	return &ndslab.Options{
		Memory: int64(o.Memory), Workers: int(o.Workers), Key: o.Key, At: time.Time(o.At),
		Overwrite: o.Overwrite, Format: o.Format, StorageOptions: storageOptions,
		FillMissing: o.FillMissing, ExternalDirs: recast[string](o.ExternalDirs), Decode: o.Decode,
	}
}

// parseOptions reads a caller's options. It refuses names that T lacks.
func parseOptions[T any](options *C.const_char) (o T, err error) {
	s := goString(options)
	if s == "" {
		return o, nil
	}
	err = decodeJSON([]byte(s), &o)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		// Its message would quote the text, which may hold a key.
		return o, invalidf("bad options: not JSON at byte %d", syntax.Offset)
	}
	if err != nil {
		return o, invalidf("bad options: %w", err)
	}
	return o, nil
}

// configured is work with a caller's options, and with the environment as it is now.
func configured[T any](options *C.const_char, do func(ctx context.Context, o *T) error) work {
	return func(ctx context.Context) error {
		if err := exec.CheckRoom(0); err != nil {
			return err
		}
		followEnvironment()
		o, err := parseOptions[T](options)
		if err != nil {
			return err
		}
		return do(ctx, &o)
	}
}

// withOptions does [watched] work with a caller's options.
func withOptions[T any](c *C.caller, options *C.const_char, do func(ctx context.Context, o *T) error) C.int {
	return watched(c, configured(options, do))
}

func decodeJSON(data []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return err
	}
	if _, err := d.Token(); err != io.EOF {
		return errors.New("text follows the JSON object")
	}
	return nil
}

// giveJSON hands the caller value as JSON, unless out is NULL.
func giveJSON(out *C.ndslab_bytes, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return giveBytes(out, data)
}

// byteCount is a number, or text such as "512MiB".
type byteCount int64

func (b *byteCount) UnmarshalJSON(data []byte) error {
	n, err := humanize.ParseBytes(string(bytes.Trim(data, `"`)))
	if err != nil || n > math.MaxInt64 {
		return fmt.Errorf(`memory is %s: give bytes, or a size such as "512MiB"`, data)
	}
	*b = byteCount(n)
	return nil
}

// instant is milliseconds since 1970, or an ISO 8601 time.
type instant time.Time

func (i *instant) UnmarshalJSON(data []byte) error {
	var ms *int64
	if json.Unmarshal(data, &ms) != nil {
		at, err := locate.ParseTime(string(bytes.Trim(data, `"`)))
		if *i = instant(at); err != nil {
			return fmt.Errorf("at is %s: %w", data, err)
		}
	} else if ms != nil {
		*i = instant(time.UnixMilli(*ms))
	}
	return nil
}

type hexKey []byte

func (k *hexKey) UnmarshalJSON(data []byte) (err error) {
	if *k, err = hex.DecodeString(string(bytes.Trim(data, `"`))); err != nil || len(*k) == 0 {
		return errors.New("the key is empty, or key_hex is not hexadecimal")
	}
	return nil
}
