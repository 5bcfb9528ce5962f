package templates

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/google/shlex"

	"github.com/pairsweep/pairsweep/prereg"
)

// variantStart finds where each NAME= begins in a list, whether spaces, commas, semicolons or lines part them.
var variantStart = regexp.MustCompile(`(?:^|[\s,;])\s*['"]?([A-Za-z0-9][A-Za-z0-9_.-]*)=`)

// SplitVariants cuts a list such as "np1=-np 1 np2=-np 2" into its variants.
// An upper-case name with an underscore is an engine's variable, and stays with the variant before it.
func SplitVariants(list string) (variants []string) {
	from := 0
	cut := func(to int) {
		variant := strings.Trim(list[from:to], " \t\r\n,;")
		if words, err := shlex.Split(variant); err == nil && len(words) == 1 && strings.ContainsAny(variant[:1], `'"`) {
			variant = words[0]
		}
		if from = to; variant != "" {
			variants = append(variants, variant)
		}
	}
	for _, m := range variantStart.FindAllStringSubmatchIndex(list, -1) {
		name, before := list[m[2]:m[3]], list[from:m[0]]
		inQuotes := strings.Count(before, "'")%2 == 1 || strings.Count(before, `"`)%2 == 1
		if !inQuotes && (name != strings.ToUpper(name) || !strings.Contains(name, "_")) {
			cut(m[0])
		}
	}
	cut(len(list))
	return variants
}

// variantArms returns an arm for each NAME=ARGS. In place of arguments a variant may have the URL of a running engine.
func (v view) variantArms() (arms []prereg.Arm, err error) {
	const most = 8
	if len(v.Variants) < 2 || len(v.Variants) > most {
		return nil, fmt.Errorf("give from two to %d variants, each as NAME=ARGS or NAME=URL; found %d", most, len(v.Variants))
	}
	for _, variant := range v.Variants {
		name, args, ok := strings.Cut(variant, "=")
		if !ok || name == "" || strings.HasPrefix(name, "-") {
			return nil, fmt.Errorf("the variant %q needs a name: write it as NAME=ARGS, such as np4='-np 4'", variant)
		}
		if words, err := shlex.Split(args); err == nil && len(words) == 1 && strings.ContainsAny(args[:1], `'"`) {
			args = words[0] // the quotes only held it together
		}
		own := v
		if isURL(args) {
			own.URL = args
		} else if own.Args += " " + args; v.URL != "" {
			return nil, fmt.Errorf("the arguments of %s cannot reach an engine that is already running: start one for each variant and give NAME=URL, or name a model to boot", name)
		}
		arm, err := own.arm()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		arm.Name = name
		arms = append(arms, arm)
	}
	return arms, nil
}

func isURL(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

// variantsAreURLs reports whether every variant names a running engine.
func (o Options) variantsAreURLs() bool {
	for _, variant := range o.Variants {
		if _, args, _ := strings.Cut(variant, "="); !isURL(strings.Trim(args, `'"`)) {
			return false
		}
	}
	return len(o.Variants) > 0
}
