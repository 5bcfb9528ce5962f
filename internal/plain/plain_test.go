package plain

import "testing"

func TestTextStaysText(t *testing.T) {
	for _, c := range []struct {
		escape   func(string) string
		in, want string
	}{
		{Line, "é\x1b[2J\nRECEIPT\u202e", `é\x1b[2J\nRECEIPT\u202e`},
		{Lines, "a\r\nb\rc", "a\nb\\rc"},
		{Markdown, "apc_on | [x](y) <b> _z_", `apc_on \| \[x\](y) \<b\> \_z\_`},
		{Shell, "runs/a.yaml", "runs/a.yaml"},
		{Shell, "it's $HOME", `'it'\''s $HOME'`},
		{Shell, "", "''"},
	} {
		if got := c.escape(c.in); got != c.want {
			t.Errorf("%q became %q, want %q", c.in, got, c.want)
		}
	}
}
