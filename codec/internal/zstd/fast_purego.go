//go:build !amd64 || purego

package zstd

func (*sequences) fast() bool { return false }

func (t *codeTable) rounds(dst, src []byte, stride, rounds int, positions *[4]int) {
	t.roundsPortable(dst, src, stride, rounds, positions)
}
