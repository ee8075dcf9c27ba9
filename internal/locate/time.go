package locate

import (
	"errors"
	"strconv"
	"time"
)

// ParseTime reads milliseconds since 1970, or an ISO 8601 time, which is local unless it has a zone.
func ParseTime(text string) (time.Time, error) {
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil && ms >= 0 {
		return time.UnixMilli(ms), nil
	}
	for _, between := range []string{"T", " "} {
		for _, clock := range []string{"", between + "15", between + "15:04", between + "15:04:05"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
				if t, err := time.ParseInLocation(time.DateOnly+clock+zone, text, time.Local); err == nil {
					return t, nil
				}
			}
		}
	}
	return time.Time{}, errors.New("write milliseconds since 1970, or a time like 2025-06-30T12:00:00Z")
}
