package prereg

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/version"
)

// treeOf returns p's settings in the order of its fields, without the empty ones.
func treeOf(p Protocol) (*yaml.Node, error) {
	if p.Method == version.Method1 { // its seals were made before the key was, and their hashes must hold
		p.Method = ""
	}
	return nodeOf(reflect.ValueOf(p))
}

// nodeOf stands in for yaml.Node.Encode, which goes by way of text and loses
// the line breaks at the start of a string.
func nodeOf(v reflect.Value) (n *yaml.Node, err error) {
	add := func(parts ...reflect.Value) {
		for _, part := range parts {
			c, partErr := nodeOf(part)
			n.Content, err = append(n.Content, c), cmp.Or(err, partErr)
		}
	}
	switch n = (&yaml.Node{Kind: yaml.MappingNode}); v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return nil, fault.BadInput.Errorf("the value %q is not UTF-8 text", v)
		}
		return quotedIfNeeded(v.String()), nil
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return n, n.Encode(nil)
		}
		return nodeOf(v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			key, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if key != "" && key != "-" && (!strings.Contains(options, "omitempty") || !empty(value)) {
				add(reflect.ValueOf(key), value)
			}
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, key := range keys {
			add(key, v.MapIndex(key))
		}
	case reflect.Slice:
		n.Kind = yaml.SequenceNode
		for _, item := range v.Seq2() {
			add(item)
		}
	default:
		err = n.Encode(v.Interface())
	}
	return n, err
}

func empty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Map, reflect.Slice:
		return v.Len() == 0
	case reflect.Struct:
		for _, field := range v.Fields() {
			if !empty(field) {
				return false
			}
		}
		return true
	}
	return v.IsZero()
}

// The encoder quotes most of what needs it. It misses control characters, the
// merge key, and the words that older YAML readers take for booleans.
var needsQuotes = regexp.MustCompile(`[\pC\p{Zl}\p{Zp}]|^(?i:y|n|yes|no|on|off|<<)$`)

func quotedIfNeeded(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	if needsQuotes.MatchString(s) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// nodeAt returns the node at a path of keys and list positions, or nil.
func nodeAt(tree *yaml.Node, path string) *yaml.Node {
	n, _ := find(tree, path)
	return n
}
