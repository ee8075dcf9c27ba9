//go:build !amd64 || purego

package fragment

func scanFloats[T float32 | float64](values []T, least, most T) (_, _ T, sum float64) {
	return scanFloatsPortable(values, least, most)
}
