package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// enterCheckout makes the smallest checkout that can be released, with one library.
func enterCheckout(t *testing.T, change func(map[string]string)) {
	files := map[string]string{
		"go.mod": "module github.com/adloop/adloop\ngo 1.26\nrequire example.com/lib v1.0.0\nreplace example.com/lib => ./lib\n",
		"cmd/adloop/main.go": `package main; import ("os"; _ "example.com/lib/inner"; "github.com/adloop/adloop/internal/cli")
			func main() { os.Stdout.WriteString(cli.Version()) }`,
		"internal/cli/cli.go": `package cli; var release string; func Version() string { return "adloop version " + release }`,
		"lib/go.mod":          "module example.com/lib", "lib/LICENSE.md": "the library's terms",
		"lib/inner/inner.go": "package inner", "lib/inner/NOTICE": "the package's notice", "lib/unused/LICENSE": "unlinked terms",
		wordNetList:    "# WordNet's terms\nwords\n",
		"CHANGELOG.md": "", "LICENSE": "ours", "NOTICE": "", "README.md": "", "deploy/unit": "", "docs/page.md": "", "docs/.DS_Store": "",
	}
	change(files)
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", tree); err != nil {
		t.Fatal(err)
	}
}

var host = []string{runtime.GOOS + "/" + runtime.GOARCH}

func TestTwoCheckoutsGiveTheSameArchive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it reads a tar file")
	}
	folder := "adloop_v1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH
	var archives [2][]byte
	for i, flags := range []string{"", "-tags=mine"} {
		enterCheckout(t, func(map[string]string) {})
		t.Setenv("GOFLAGS", flags)
		if err := release("v1.2.3", "dist", host); err != nil {
			t.Fatal(err)
		}
		archives[i] = must(os.ReadFile("dist/" + folder + ".tar.gz"))
	}
	if !bytes.Equal(archives[0], archives[1]) {
		t.Error("the archives differ")
	}
	if got, want := string(must(os.ReadFile("dist/SHA256SUMS"))), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archives[1]), folder); got != want {
		t.Errorf("the checksums are %q, want %q", got, want)
	}

	held := map[string]string{}
	r := tar.NewReader(must(gzip.NewReader(bytes.NewReader(archives[0]))))
	for header, err := r.Next(); err == nil; header, err = r.Next() {
		held[fmt.Sprintf("%s %o", strings.TrimPrefix(header.Name, folder), header.Mode)] = string(must(io.ReadAll(r)))
	}
	want := []string{"/CHANGELOG.md 644", "/LICENSE 644", "/NOTICE 644", "/README.md 644", "/THIRD_PARTY_LICENSES.txt 644",
		"/adloop 755", "/deploy/unit 644", "/docs/page.md 644"}
	if got := slices.Sorted(maps.Keys(held)); !slices.Equal(got, want) {
		t.Errorf("the archive holds %q", got)
	}
	for text, want := range map[string]bool{
		"The Go Authors": true, "example.com/lib@v1.0.0/LICENSE.md": true, "the library's terms": true, "the package's notice": true,
		"WordNet's terms": true, "unlinked terms": false,
	} {
		if strings.Contains(held["/THIRD_PARTY_LICENSES.txt 644"], text) != want {
			t.Errorf("want %q among the licences: %v", text, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(map[string]string){
		"example.com/lib@v1.0.0 has no licence": func(files map[string]string) { delete(files, "lib/LICENSE.md") },
		"root of the checkout":                  func(files map[string]string) { delete(files, "NOTICE") },
		"and not v1": func(files map[string]string) {
			files["internal/cli/cli.go"] = `package cli; func Version() string { return "(devel)" }`
		},
	} {
		enterCheckout(t, change)
		if err := release("v1", "dist", host); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestZip(t *testing.T) {
	archive := must(zipped("top", []file{{"adloop.exe", []byte("program"), true}, {"docs/page.md", []byte("page"), false}}))
	r := must(zip.NewReader(bytes.NewReader(archive), int64(len(archive))))
	if page := must(fs.ReadFile(r, "top/docs/page.md")); string(page) != "page" || r.File[0].Mode() != 0o755 || r.File[0].Modified.Year() != 2000 {
		t.Errorf("got %q and %+v", page, r.File[0].FileHeader)
	}
}

// A new library must not bring terms that a binary under Apache-2.0 cannot meet by a notice alone.
func TestOurLibrariesHavePermissiveLicences(t *testing.T) {
	t.Chdir("../..")
	gathered := string(must(platform{runtime.GOOS, runtime.GOARCH}.licences()).content)
	for _, want := range []string{"Princeton University", "github.com/spf13/cobra@", "modernc.org/sqlite@", "/THIRD_PARTY_LICENSES/"} {
		if !strings.Contains(gathered, want) {
			t.Errorf("the licences lack %s", want)
		}
	}
	copyleft := regexp.MustCompile(`(?i)GNU (Lesser |Affero )?General Public|Mozilla Public License`)
	parts := strings.Split(gathered, strings.Repeat("=", 80)+"\n")
	for i := 2; i < len(parts); i++ {
		// modernc's lists of third parties cover its build tools too, which are not linked.
		if title, found := parts[i-1], copyleft.FindString(parts[i]); found != "" && !strings.Contains(title, "3RD-PARTY") {
			t.Errorf("%.200s mentions the %s", title, found)
		}
	}
}
