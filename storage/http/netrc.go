package http

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// readNetrc gives the user's file of logins, or nothing if none can be read.
func readNetrc() string {
	home, _ := os.UserHomeDir()
	names := []string{filepath.Join(home, ".netrc"), filepath.Join(home, "_netrc")}
	if name := os.Getenv("NETRC"); name != "" {
		names = []string{name}
	} else if home == "" {
		return ""
	}
	for _, name := range names {
		if text, err := os.ReadFile(name); err == nil {
			return string(text)
		}
	}
	return ""
}

// parseNetrc gives the first login of each machine. It leaves out the default one,
// which a redirection could lead to any host.
func parseNetrc(text string) map[string]*url.Userinfo {
	logins := map[string]*url.Userinfo{}
	var machine, login, password string
	finish := func() {
		if machine != "" && login+password != "" && logins[machine] == nil {
			logins[machine] = url.UserPassword(login, password)
		}
		machine, login, password = "", "", ""
	}
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		var keyword string
		switch keyword, text = nextWord(text); {
		case keyword == "machine":
			finish()
			machine, text = nextWord(text)
			machine = strings.ToLower(machine)
		case keyword == "default":
			finish()
		case keyword == "login":
			login, text = nextWord(text)
		case keyword == "password":
			password, text = nextWord(text)
		case keyword == "account":
			_, text = nextWord(text)
		case keyword == "macdef":
			_, text, _ = strings.Cut(text, "\n\n")
		case strings.HasPrefix(keyword, "#"):
			_, text, _ = strings.Cut(text, "\n")
		}
	}
	finish()
	return logins
}

// nextWord reads a word, which may be in quotes. A backslash keeps the character after it.
func nextWord(text string) (word, rest string) {
	const spaces = " \t\n"
	ends := spaces
	text, quoted := strings.CutPrefix(strings.TrimLeft(text, spaces), `"`)
	if quoted {
		ends = `"`
	}
	var kept []byte
	for text != "" && strings.IndexByte(ends, text[0]) < 0 {
		if text[0] == '\\' && len(text) > 1 {
			text = text[1:]
		}
		kept, text = append(kept, text[0]), text[1:]
	}
	return string(kept), strings.TrimPrefix(text, `"`)
}
