package remote

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestServerSaysHowLongToWait(t *testing.T) {
	for headers, want := range map[string]time.Duration{
		"Retry-After: 7": 7 * time.Second,
		"Retry-After: Sun, 06 Nov 1994 08:50:37 GMT|Date: Sun, 06 Nov 1994 08:49:37 GMT": time.Minute,
		`RateLimit: "resolvers";r=0;t=241`:                                               241 * time.Second,
		`RateLimit: "day";r=9;t=8000, "api";r=0;t=5`:                                     5 * time.Second,
		`RateLimit: "api";r=400;t=200`:                                                   0,
		"RateLimit: limit=100, remaining=0, reset=50":                                    50 * time.Second,
		"RateLimit-Remaining: 0|RateLimit-Reset: 9":                                      9 * time.Second,
		`Retry-After: 1|RateLimit: "api";r=0;t=100`:                                      time.Second,
		`Retry-After: -1|RateLimit-Reset: 99999999999999`:                                0,
		"Retry-After: 3600":                                                              -1,
	} {
		synctest.Test(t, func(t *testing.T) {
			response := &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{}}
			for header := range strings.SplitSeq(headers, "|") {
				name, value, _ := strings.Cut(header, ": ")
				response.Header.Add(name, value)
			}
			start, answers := time.Now(), []error{Refused(response, "busy"), nil}
			err := Defaults.Retry(t.Context(), func() (err error) {
				err, answers = answers[0], answers[1:]
				return err
			})
			if waited := time.Since(start).Truncate(time.Second); waited != max(want, 0) || (err != nil) != (want < 0) {
				t.Errorf("%s: waited %s, and got %v", headers, waited, err)
			}
		})
	}
}

func FuzzAskedWait(f *testing.F) {
	f.Add("", `"api";r=0;t=55, reset=4000000000`)
	f.Fuzz(func(t *testing.T, after, limit string) {
		if wait := askedWait(http.Header{"Retry-After": {after}, "Ratelimit": {limit}}); wait < 0 {
			t.Errorf("a wait of %s", wait)
		}
	})
}
