package judge

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"math"
	"testing"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// The rows in h100.zip were measured on an H100, with the commands of test/gpu/batcher/measure.sh. They have no
// conclusions, which are drawn afresh here.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func zippedRows(t *testing.T, file, folder string) fs.FS {
	archive := must(zip.OpenReader("testdata/" + file))
	t.Cleanup(func() { archive.Close() })
	return must(fs.Sub(archive, folder))
}

func armsOf(t *testing.T, folder fs.FS) (arms []*arm) {
	p, run := must(prereg.ReadRegistration(folder, prereg.AllAmendments)).Protocol, must(rows.Read(folder))
	e, requests := NewEvidence(must(rows.ReadTraffic(folder))), map[int][]rows.Request{}
	keep := func(r rows.Request) { requests[r.Point] = append(requests[r.Point], r) }
	if err := rows.EachRequest(folder, len(run.Points), keep); err != nil {
		t.Fatal(err)
	}
	for seq, list := range requests {
		e.Add(seq, list)
	}
	for i := range p.Arms {
		arms = append(arms, e.arm(&p, run, follow(&p, run), i))
	}
	return arms
}

// refitted reads a run's arms through twins that are fitted now.
func refitted(t *testing.T, name string) []*reading {
	arms := armsOf(t, zippedRows(t, "h100.zip", name))
	for _, a := range arms {
		a.fit = a.fitAll()
	}
	return read(arms)
}

func TestTheTwinOfARealCardForeseesALongPoint(t *testing.T) {
	r, long := refitted(t, "capacity")[0], zippedRows(t, "h100.zip", "long")
	var point rows.Point
	var requests []rows.Request
	must(0, json.Unmarshal(must(fs.ReadFile(long, "point.json")), &point))
	for line := range bytes.Lines(must(fs.ReadFile(long, "requests.jsonl"))) {
		requests = append(requests, rows.Request{})
		must(0, json.Unmarshal(line, &requests[len(requests)-1]))
	}
	point.Seq, r.armRows.hold = 100, &point
	r.Add(point.Seq, requests)
	if r.readHold(); r.noKnee != nil {
		t.Fatal(*r.noKnee)
	}

	knee, h := *r.hold.Knee, r.hold
	if predicted, measured := *h.Predicted.TTFTMs.P95, *h.Measured.TTFTMs.P95; math.Abs(predicted/measured-1) > 0.05 {
		t.Errorf("the TTFT p95 was predicted as %.0f ms, and measured as %.0f", predicted, measured)
	}
	// The booted run's points had under 50 requests, and half of the long run's hits.
	for name, own := range map[string]*reading{"capacity": r, "booted": refitted(t, "booted")[1]} {
		if in := own.interval(); math.Abs(in.Estimate/knee-1) > 0.02 || *in.Lo > knee || *in.Hi < knee {
			t.Errorf("%s gives %.3f (%.3f to %.3f), and the long point %.3f", name, in.Estimate, *in.Lo, *in.Hi, knee)
		}
	}
}
