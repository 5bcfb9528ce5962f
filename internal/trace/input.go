package trace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A meter counts bytes, and ends the input at a limit or an interrupt.
type meter struct {
	r     io.Reader
	bytes int64
	check func(bytes int64) error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.bytes += int64(n)
	if stop := m.check(m.bytes); stop != nil {
		return 0, stop
	}
	return n, err
}

// damaged names the layer that an error comes from, so that a cut archive does
// not read as a cut line.
type damaged struct {
	r    io.Reader
	kind string
}

func (d damaged) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.wrap(err)
	}
	return n, err
}

func (d damaged) wrap(err error) error {
	return fmt.Errorf("the %s data is damaged or cut short (%w); copy the file again", d.kind, err)
}

// plainText undoes compression and UTF-16. The caller must call done.
func plainText(ctx context.Context, r io.Reader, limits sizeLimits) (text io.Reader, done func(), err error) {
	done = func() {}
	raw := &meter{r: r, check: func(int64) error { return ctx.Err() }}
	in := bufio.NewReader(raw)
	text = in
	magic, err := in.Peek(4)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, done, err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		z, err := gzip.NewReader(in)
		if err != nil {
			return nil, done, damaged{kind: "gzip"}.wrap(err)
		}
		text = damaged{z, "gzip"}
	case string(magic) == "\x28\xb5\x2f\xfd", len(magic) == 4 && magic[0]&0xf0 == 0x50 && string(magic[1:]) == "\x2a\x4d\x18":
		z, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, done, err
		}
		text, done = damaged{z, "zstd"}, z.Close
	}
	text, err = DecodeText(&meter{r: text, check: func(n int64) error {
		switch {
		case n > limits.total:
			return limits.tooLarge()
		case n > limits.grace && n > raw.bytes*limits.ratio:
			return fmt.Errorf("it grows more than %d times when decompressed, the limit; if it is a real trace, decompress it first", limits.ratio)
		}
		return ctx.Err()
	}})
	return text, done, err
}

func (l sizeLimits) tooLarge() error {
	return fmt.Errorf("it holds more than %d GiB of text, the limit; split it", l.total>>30)
}

func (l sizeLimits) tooLong() error {
	return fmt.Errorf("a line or record is longer than %d MiB, the limit; write one request a line", l.record>>20)
}

// DecodeText turns UTF-16 into UTF-8, and refuses files that are known not to be text.
func DecodeText(r io.Reader) (io.Reader, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	for _, other := range [...]struct{ magic, kind string }{
		{"PK\x03\x04", "a zip archive or a spreadsheet"}, {"PAR1", "a Parquet file"}, {"\xfd7zXZ", "an xz archive"},
		{"BZh9", "a bzip2 archive"}, {"\x1f\x8b", "compressed twice"}, {"\xff\xfe\x00\x00", "UTF-32 text"},
		{"version https://git-lfs", "a Git LFS pointer and not the file itself"},
	} {
		if starts(other.magic) {
			return nil, fmt.Errorf("it is %s; unpack or export it as plain text first", other.kind)
		}
	}
	switch {
	case len(head) > 262 && string(head[257:262]) == "ustar" && head[99] == 0:
		return nil, errors.New("it is a tar archive; unpack it and name the file or folder")
	case starts("\xff\xfe"), len(head) > 3 && head[0] != 0 && head[1] == 0 && head[3] == 0:
		return transform.NewReader(in, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()), nil
	case starts("\xfe\xff"), len(head) > 3 && head[0] == 0 && head[1] != 0 && head[2] == 0:
		return transform.NewReader(in, unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()), nil
	}
	return in, nil
}
