package host

import (
	"os/exec"
	"strconv"
	"testing"
)

func TestOwnerDead(t *testing.T) {
	ended := exec.Command("/bin/sh", "-c", ":")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	gone := strconv.Itoa(ended.Process.Pid)
	for _, c := range []struct {
		name    string
		changes map[string]string
		dead    bool
	}{
		{"this process", nil, false},
		{"a process that ended", map[string]string{labelPID: gone}, true},
		{"an earlier process with this pid", map[string]string{labelStarted: "1"}, true},
		{"an earlier boot", map[string]string{labelBoot: "earlier"}, true},
		{"another machine", map[string]string{labelPID: gone, labelBoot: "other", labelMachine: "other"}, false},
		{"another pid namespace", map[string]string{labelPID: gone, labelSpace: "other"}, false},
		{"no owner", map[string]string{labelPID: ""}, false},
	} {
		labels := ownLabels("run")
		for name, value := range c.changes {
			labels[name] = value
		}
		if got := ownerDead(labels); got != c.dead {
			t.Errorf("%s: dead is %t", c.name, got)
		}
	}
}
