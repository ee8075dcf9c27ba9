//go:build !linux

package exec

import "math"

func dataLimit() uint64      { return math.MaxUint64 }
func canMap(int) bool        { return true }
func adviseHugePages([]byte) {}
