//go:build !amd64 || purego

package szip

func (*decoder) blocksVector(_ []uint32, at int) int { return at }
func (*writer) unfoldVector([]uint32) int            { return 0 }
func (*writer) putVector([]byte, []uint32) int       { return 0 }
