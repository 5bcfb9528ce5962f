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
)

// treeOf returns p's settings in the order of its fields, without the empty ones.
func treeOf(p Protocol) (*yaml.Node, error) { return nodeOf(reflect.ValueOf(p)) }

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
	case reflect.Pointer:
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

// Difference is one setting that two public forms disagree on. From and To are
// YAML on one line, and empty where the setting is absent.
type Difference struct {
	Path string `json:"path"`
	From string `json:"from"`
	To   string `json:"to"`
}

func (d Difference) String() string {
	short := func(v string) string {
		return cmp.Or(commitment.ReplaceAllStringFunc(v, func(c string) string { return c[:len("private-")+8] }), "(not set)")
	}
	return fmt.Sprintf("%s: %s -> %s", d.Path, short(d.From), short(d.To))
}

// differences compares two trees that have no aliases. Either may be nil.
func differences(path string, from, to *yaml.Node) (found []Difference) {
	below := func(key any) string { return strings.TrimPrefix(at(path, key), ".") }
	switch alike := from != nil && to != nil && from.Kind == to.Kind; {
	case alike && from.Kind == yaml.MappingNode:
		var keys []string
		sides := map[string][2]*yaml.Node{}
		for side, n := range []*yaml.Node{from, to} {
			for pair := range slices.Chunk(n.Content, 2) {
				values, seen := sides[pair[0].Value]
				if !seen {
					keys = append(keys, pair[0].Value)
				}
				values[side] = pair[1]
				sides[pair[0].Value] = values
			}
		}
		for _, key := range keys {
			found = append(found, differences(below(key), sides[key][0], sides[key][1])...)
		}
	case alike && from.Kind == yaml.SequenceNode:
		for i := range max(len(from.Content), len(to.Content)) {
			found = append(found, differences(below(i), item(from, i), item(to, i))...)
		}
	case !alike || from.Value != to.Value:
		found = append(found, Difference{path, oneLine(from), oneLine(to)})
	}
	return found
}

func item(list *yaml.Node, i int) *yaml.Node {
	if i >= len(list.Content) {
		return nil
	}
	return list.Content[i]
}

func oneLine(n *yaml.Node) string {
	if n == nil {
		return ""
	}
	var parts []string
	switch n.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			parts = append(parts, oneLine(pair[0])+": "+oneLine(pair[1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case yaml.SequenceNode:
		for _, c := range n.Content {
			parts = append(parts, oneLine(c))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	if n.ShortTag() == "!!str" && !validName.MatchString(n.Value) {
		return fmt.Sprintf("%q", n.Value)
	}
	return n.Value
}

// listed puts each difference on an indented line of its own.
func listed(ds []Difference) string {
	const most = 20
	var b strings.Builder
	for _, d := range ds[:min(most, len(ds))] {
		fmt.Fprintf(&b, "\n  %s", d)
	}
	if len(ds) > most {
		fmt.Fprintf(&b, "\n  and %d more", len(ds)-most)
	}
	return b.String()
}

// nodeAt returns the node at a path of keys and list positions, or nil.
func nodeAt(tree *yaml.Node, path string) *yaml.Node {
	n, _ := (&Document{root: &yaml.Node{Content: []*yaml.Node{tree}}}).find(path)
	return n
}
