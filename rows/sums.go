package rows

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

const maxFiles = 10_000

// listFiles returns the files that the checksums may cover. Anything but a
// plain file is refused: a link could point outside the folder, and a pipe would never end.
func listFiles(fsys fs.FS) ([]string, error) {
	var names []string
	entries := 0
	err := fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
		switch entries++; {
		case err != nil:
			return err
		case entries > maxFiles:
			return fmt.Errorf("the folder holds over %d files", maxFiles)
		case !d.IsDir() && !d.Type().IsRegular():
			return fmt.Errorf("%s is not a plain file", name)
		case !d.IsDir() && name != SumsFile && name != SignatureFile:
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func sumFile(fsys fs.FS, name string) (string, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return hex.EncodeToString(h.Sum(nil)), err
}

// sumFiles returns the checksums in the form that sha256sum -c reads.
func sumFiles(fsys fs.FS) ([]byte, error) {
	names, err := listFiles(fsys)
	if err != nil {
		return nil, err
	}
	var sums []byte
	for _, name := range names {
		sum, err := sumFile(fsys, name)
		if err != nil {
			return nil, err
		}
		sums = fmt.Appendf(sums, "%s  %s\n", sum, name)
	}
	return sums, nil
}

// CheckSums checks every file that SHA256SUMS lists in the rows/ folder fsys.
// It returns their names, and those of the files that are there and not listed.
func CheckSums(fsys fs.FS) (listed, unlisted []string, err error) {
	names, err := listFiles(fsys)
	if err != nil {
		return nil, nil, err
	}
	data, err := ReadFile(fsys, SumsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s is missing: the run was never sealed; `pairsweep run --resume` finishes it", SumsFile)
	} else if err != nil {
		return nil, nil, err
	}
	want := map[string]string{}
	n := 0
	for line := range strings.Lines(string(data)) {
		n++
		sum, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		name = strings.TrimPrefix(strings.TrimLeft(name, " *"), "./")
		switch {
		case len(sum) != 2*sha256.Size || want[name] != "":
			return nil, nil, fmt.Errorf("%s:%d: not a checksum and a new file name", SumsFile, n)
		case !slices.Contains(names, name):
			return nil, nil, fmt.Errorf("%s is listed in %s and missing from the folder", name, SumsFile)
		}
		want[name] = sum
	}
	for _, name := range names {
		if want[name] == "" {
			unlisted = append(unlisted, name)
		} else if got, err := sumFile(fsys, name); err != nil {
			return nil, nil, err
		} else if !strings.EqualFold(got, want[name]) {
			return nil, nil, fmt.Errorf("%s does not match its checksum in %s", name, SumsFile)
		}
	}
	return slices.Sorted(maps.Keys(want)), unlisted, nil
}
