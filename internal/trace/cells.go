package trace

import (
	"fmt"
	"strings"
)

// Spreadsheets write numbers for people. The functions here rewrite a cell in
// the plain form, and leave alone what they do not recognise.

// ungroup removes marks that split digits into thousands.
func ungroup(text, marks string) (string, bool) {
	for _, mark := range marks {
		groups := strings.Split(text, string(mark))
		ok := len(groups) > 1 && len(groups[0]) >= 1 && len(groups[0]) <= 3 && groups[0][0] != '0'
		for i, g := range groups {
			ok = ok && strings.Trim(g, "0123456789") == "" && (i == 0 || len(g) == 3)
		}
		if ok {
			return strings.Join(groups, ""), true
		}
	}
	return text, false
}

const spaceMarks = " '\u00a0\u202f\u2019"

// plainCount relies on a count being whole: 1,234 and 1.234 can only be 1234.
// With three zeros the other reading is whole too, so the separator decides
// where it can: a file split by commas has decimal points.
func (t *table) plainCount(cell string) (string, error) {
	if !strings.ContainsAny(cell, ",."+spaceMarks) {
		return cell, nil
	}
	if n := len(cell) - 4; n >= 1 && n <= 3 && cell[0] != '0' && (cell[n:] == ".000" || cell[n:] == ",000") {
		if t.separator != ',' {
			return "", fmt.Errorf("%s may mean %s or %s000; save the counts with no thousands marks or decimals", quote(cell), cell[:n], cell[:n])
		}
		return strings.Replace(cell, ",", "", 1), nil
	}
	marks := "," + spaceMarks
	if t.separator != ',' {
		marks += "."
	}
	if plain, ok := ungroup(cell, marks); ok {
		return plain, nil
	}
	if i := strings.LastIndexAny(cell, ",."); i > 0 && strings.Trim(cell[i+1:], "0") == "" {
		plain, _ := ungroup(cell[:i], ",."+spaceMarks)
		return plain, nil
	}
	return cell, nil
}

// plainTime handles a decimal comma and thousands marks in a numeric time.
func (t *table) plainTime(cell string) (string, error) {
	if strings.Contains(cell, ":") || !strings.ContainsAny(cell, ","+spaceMarks) {
		return cell, nil
	}
	point := strings.LastIndexAny(cell, ",.")
	if plain, ok := ungroup(cell, ","+spaceMarks); ok {
		switch {
		case t.separator == ',' || strings.Count(cell, ",") != 1:
			return plain, nil
		case t.separator != ';': // semicolons stand in for commas because those are decimal
			return "", fmt.Errorf("the time %s may have a decimal comma or a thousands mark; save times with a decimal point and no marks", quote(cell))
		}
	}
	if point < 0 {
		return cell, nil
	}
	whole, _ := ungroup(cell[:point], ",."+spaceMarks)
	if plain := whole + "." + cell[point+1:]; isDecimal(plain) {
		return plain, nil
	}
	return cell, nil
}

// listText rewrites a cell of ids as JSON. Python prints ['a', 'b'], NumPy
// prints [1 2], and people leave out the brackets.
func listText(cell string) string {
	if cell == "" {
		return ""
	}
	items := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune("[],;| \n'\"", r) })
	for i, item := range items {
		if item == "..." { // NumPy cut the list; leave it to be refused
			return cell
		}
		items[i] = fmt.Sprint(labelName(item))
	}
	return "[" + strings.Join(items, ",") + "]"
}
