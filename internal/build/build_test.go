package build

import "testing"

func TestOneRevisionIsOneSourceHoweverItWasStamped(t *testing.T) {
	revision := "b1f9652a1c0d0123456789abcdef0123456789ab"
	for want, all := range map[string][]Info{
		"b1f9652a1c0d": {
			{Version: "devel-b1f9652a1c0d", Revision: &revision},
			{Version: "v0.0.0-20261201120000-b1f9652a1c0d+dirty", Revision: &revision},
			{Version: "v1.0.0", Revision: &revision},
			{Version: "v1.0.1-0.20261201120000-b1f9652a1c0d"},
		},
		"v1.0.0": {{Version: "v1.0.0"}},
	} {
		for _, info := range all {
			if got := info.Source(); got != want {
				t.Errorf("%s: got %s, want %s", info.Version, got, want)
			}
		}
	}
}
