//go:build !(amd64 || arm64) || purego

package kernel

// With no vector forms, all the work is left to the portable ones.

func shuffleVector(_, _ []byte, _, _ int) int                  { return 0 }
func unshuffleVector(_, _ []byte, _, _ int) int                { return 0 }
func toBitRowsVector(_, _ []byte) int                          { return 0 }
func fromBitRowsVector(_, _ []byte) int                        { return 0 }
func sumBytesVector(_ []byte) (done int, sum, weighted uint64) { return 0, 0, 0 }
func sumWordsVector(_ []byte) (done int, sum, weighted uint64) { return 0, 0, 0 }
