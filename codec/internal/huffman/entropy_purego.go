//go:build !amd64 || purego

package huffman

func (*sums) addVector(counts []uint32) []uint32 { return counts }
