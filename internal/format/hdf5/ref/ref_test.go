package ref

import "testing"

var examples = map[string]string{ // text to path
	"": "", "/": "/", "/a/b": "/a/b", "///@x//y": "/", "/a//@units": "/a", "#800//[...]": "#800", "/a//[]": "/a",
	"/a//[0:4,2:3][6:8,2:3]": "/a", "/a[0]//(0,1)(5,5)": "/a[0]", "/a//{0:10:-1:2,1:1:1:1}": "/a", `"d//\"x\".h5":/a//(1)`: "/a",
	`'':'':`: `'':'':`, `"":/a`: `"":/a`,
}

func TestText(t *testing.T) {
	for text, path := range examples {
		if r, err := Parse(text); err != nil || r.Path != path || r.String() != text {
			t.Errorf("%s gives %#v, %v", text, r, err)
		}
	}
	for _, text := range []string{"/a//", "/a//@", "/a//b", "/a//[4:4]", "/a//[1]", "/a//(1)(1,2)", "/a//(1)[1:2]", "/a//{-1:1:1:1}"} {
		if r, err := Parse(text); err == nil {
			t.Errorf("%s gives %v", text, r)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range examples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := Parse(text); err == nil {
			if again, err := Parse(r.String()); err != nil || again.String() != r.String() {
				t.Errorf("%q becomes %q, and then %q, %v", text, r, again, err)
			}
		}
	})
}
