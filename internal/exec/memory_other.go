//go:build !linux

package exec

import "math"

func dataLimit() uint64      { return math.MaxUint64 }
func addressLimit() int64    { return unlimited }
func addressesInUse() int64  { return 0 }
func canMap(int) bool        { return true }
func adviseHugePages([]byte) {}
func populate(*byte)         {}
func unmapCode()             {}
