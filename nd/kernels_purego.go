//go:build !amd64 || purego

package nd

func narrow(dst []float32, src []float64) bool  { return narrowGo(dst, src) }
func widen(dst []float64, src []float32)        { widenGo(dst, src) }
func floatCounts(dst []float32, src []uint16)   { floatCountsGo(dst, src) }
func moveRows(dst, src run, rows axis, n int64) { moveRowsGo(dst, src, rows, n) }
func swap(dst, src []byte, size int)            { swapGo(dst, src, size) }
