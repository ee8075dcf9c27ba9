package remote

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxWait is how long one request waits in all, where the server asks it to. It
// spans two of the five-minute windows by which Hugging Face counts requests.
const maxWait = 10 * time.Minute

// askedWait is how long a response says to wait, by Retry-After or else by the RateLimit fields.
func askedWait(h http.Header) time.Duration {
	if after := h.Get("Retry-After"); after != "" {
		then, err := http.ParseTime(after)
		if err != nil {
			return seconds(after)
		}
		now, err := http.ParseTime(h.Get("Date")) // by the server's own clock
		if err != nil {
			now = time.Now()
		}
		return max(then.Sub(now), 0)
	}
	// The drafts of the standard have had three forms:
	//
	//	RateLimit: "api";r=0;t=55, "day";r=900;t=8000
	//	RateLimit: limit=100, remaining=0, reset=55
	//	RateLimit-Remaining: 0 and RateLimit-Reset: 55
	var wait time.Duration
	remaining, reset := h.Get("RateLimit-Remaining"), h.Get("RateLimit-Reset")
	for item := range strings.SplitSeq(strings.Join(h.Values("RateLimit"), ","), ",") {
		fields := map[string]string{}
		for field := range strings.SplitSeq(item, ";") {
			name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
			fields[name] = value
		}
		if fields["r"] == "0" {
			wait = max(wait, seconds(fields["t"]))
		}
		remaining, reset = cmp.Or(remaining, fields["remaining"]), cmp.Or(reset, fields["reset"])
	}
	if remaining == "0" {
		wait = max(wait, seconds(reset))
	}
	return wait
}

func seconds(text string) time.Duration {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0
	}
	if n > 1e9 { // some servers give a time since 1970
		return max(time.Until(time.Unix(int64(n), 0)), 0)
	}
	return time.Duration(n) * time.Second
}
