//go:build !amd64 || purego

package lz

func (*matcher) quickVector(*search) {}
