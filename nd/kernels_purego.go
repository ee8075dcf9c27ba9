//go:build !amd64 || purego

package nd

import "github.com/x448/float16"

func narrow(dst []float32, src []float64) bool  { return narrowGo(dst, src) }
func widen(dst []float64, src []float32)        { widenGo(dst, src) }
func floatCounts(dst []float32, src []uint16)   { floatCountsGo(dst, src) }
func moveRows(dst, src run, rows axis, n int64) { moveRowsGo(dst, src, rows, n) }
func swap(dst, src []byte, size int)            { swapGo(dst, src, size) }

func narrowToHalves(dst []float16.Float16, src []float32) bool { return narrowToHalvesGo(dst, src) }
func widenHalves(dst []float32, src []float16.Float16)         { widenHalvesGo(dst, src) }
