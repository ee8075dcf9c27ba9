//go:build !amd64 || purego

package column

func betweenVector(Bitmap, []byte, Coding, uint64, uint64) int { return 0 }
