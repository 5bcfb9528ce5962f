package trace

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const exampleLine = `{"timestamp": 0, "input_length": 900, "output_length": 20, "hash_ids": [0, 1]}`

// A fieldSet is one field of a request, or several.
type fieldSet uint16

const (
	fieldTime fieldSet = 1 << iota
	fieldInput
	fieldOutput
	fieldIDs
	fieldBlockSize
	fieldSession
	fieldChat
	fieldParent
	fieldDelay
	fieldCacheRead
	fieldCacheWrite

	fieldCounts = fieldInput | fieldOutput | fieldCacheRead | fieldCacheWrite
)

func (s fieldSet) all(f fieldSet) bool { return s&f == f }

func (s fieldSet) String() string {
	for name, f := range namedFields() {
		if f == s {
			return name
		}
	}
	return "field"
}

// fold makes "Input Length", "inputLength" and "input_length" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// fieldNamed returns the field with this folded name, or 0 for an extra one.
func fieldNamed(name string) fieldSet {
	switch name {
	case "timestamp":
		return fieldTime
	case "inputlength":
		return fieldInput
	case "outputlength":
		return fieldOutput
	case "hashids":
		return fieldIDs
	case "blocksize":
		return fieldBlockSize
	case "sessionid":
		return fieldSession
	case "chatid":
		return fieldChat
	case "parentchatid":
		return fieldParent
	}
	return 0
}

// set stores any field but the block ids. Empty text leaves the field missing.
func (r *record) set(f fieldSet, label, text string) (err error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	if err := checkLength(f, label, text); err != nil {
		return err
	}
	switch f {
	case fieldCacheRead, fieldCacheWrite:
		var tokens int
		tokens, err = parseCount(text)
		r.cached += tokens
	case fieldTime:
		r.at, err = parseStamp(text)
	case fieldInput:
		r.input, err = parseCount(text)
	case fieldOutput:
		r.output, err = parseCount(text)
	case fieldBlockSize:
		r.blockTokens, err = parseCount(text)
	case fieldDelay:
		r.think = parseWait(text, time.Millisecond)
	case fieldSession:
		r.session = labelName(text)
	case fieldChat:
		r.chat = labelName(text)
	case fieldParent:
		r.parent = labelName(text)
	}
	if err != nil {
		return fmt.Errorf("%s %s %w", label, quote(text), err)
	}
	r.has |= f
	return nil
}

// checkLength comes before a number or date is taken apart, which takes many times its size.
func checkLength(f fieldSet, label, text string) error {
	if len(text) > maxValueBytes && f&(fieldTime|fieldCounts) != 0 {
		return fmt.Errorf("%s %s is too long for a number or a date; mend or remove it", label, quote(text))
	}
	return nil
}

// quote shows a value in an error without flooding the terminal.
func quote(text string) string {
	if len(text) > 60 {
		return fmt.Sprintf("%.60q...", text)
	}
	return strconv.Quote(text)
}

// isDecimal rules out what strconv takes beyond ordinary numbers: NaN, Inf, hex.
func isDecimal(text string) bool {
	if strings.Trim(text, "0123456789+-.eE") != "" || strings.ContainsAny(text, "_xX: ") {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

func parseCount(text string) (int, error) {
	v, _ := strconv.ParseFloat(text, 64)
	switch {
	case !isDecimal(text):
		return 0, errors.New("is not a number; give a count of tokens")
	case v < 0:
		return 0, errors.New("is negative; give a count of tokens")
	case v > maxTokens:
		return 0, fmt.Errorf("is over the limit of %d tokens", maxTokens)
	case v != math.Trunc(v):
		return 0, errors.New("is not a whole number; give a count of tokens")
	}
	return int(v), nil
}

// stringName turns an id written as a string into 64 bits. "7" is the id 7. Any
// other text is hashed, which is safe because an id is only ever compared with
// the ids that follow the same prefix.
func stringName(text string) uint64 {
	if v, err := strconv.ParseUint(text, 10, 64); err == nil && (text[0] != '0' || v == 0 && len(text) == 1) {
		return v
	}
	if v, err := strconv.ParseInt(text, 10, 64); err == nil && v < 0 && text[1] != '0' {
		return uint64(v)
	}
	sum := sha256.Sum256([]byte(text))
	return binary.LittleEndian.Uint64(sum[:])
}

// numberName is stringName for an id written as a number, where 7.0 and 7e0 are
// 7 too. It never goes through a float, which would merge 64-bit hashes.
func numberName(text string) (uint64, error) {
	if !strings.ContainsAny(text, ".eE") {
		return stringName(text), nil
	}
	if v, err := strconv.ParseFloat(text, 64); err == nil && len(text) < 100 && math.Abs(v) < 1e80 && v == math.Trunc(v) {
		if math.Abs(v) < 1<<53 {
			return uint64(int64(v)), nil
		}
		if exact, ok := new(big.Rat).SetString(text); ok && exact.IsInt() {
			return stringName(exact.Num().String()), nil
		}
	}
	return 0, fmt.Errorf("hash_ids holds %s; an id is a whole number or a string", quote(text))
}

// labelName is for ids that may be spelled either way, as in a CSV cell.
func labelName(text string) uint64 {
	if whole, ok := strings.CutSuffix(text, ".0"); ok && isDecimal(text) {
		text = whole
	}
	return stringName(text)
}
