package judge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// setArmKnees gives a knee, with its interval and the work that is done there, to each arm that has one in every pair.
func setArmKnees(f facts, s progress) {
	p, c := f.protocol, f.certificate
	for i := range c.Arms {
		arm := &c.Arms[i]
		if arm.KneeQPS == nil {
			continue
		}
		k := &rows.ArmKnee{Estimate: *arm.KneeQPS, Unit: unitOf(p), LimitedBy: s.knees[i][0].limitedBy, Scale: scaleOf(c.Workload), Lasts: s.long[i].lasts, LongQPS: s.long[i].qps}
		if slices.ContainsFunc(s.knees[i], func(other knee) bool { return other.limitedBy != k.LimitedBy }) {
			k.LimitedBy = rows.LimitedByBoth
		}
		own := s.estimate(p, i)
		k.Lo, k.Hi, arm.Knee = own.Lo, own.Hi, k
		near := pointsNear(f.standing.Points, arm.Name, k.Estimate)
		if k.LimitedBy != rows.LimitedBySaturation {
			k.Limit = brokenLimit(p.SLO, s.knees[i], near)
		}
		setWork(k, near)
		if k.Scale == 1 && !AnswersShrunk(p, c.Workload) {
			setCost(k, p.PricePerHourUSD, near)
		}
	}
}

// AnswersShrunk reports whether answers were scaled down, or cut by a cap that nobody chose. One that a protocol states is part of its traffic.
func AnswersShrunk(p *prereg.Protocol, w *rows.Workload) bool {
	return w != nil && (w.AnswerScale > 0 && w.AnswerScale != 1 || w.OutputsCapped > 0 && p.Workload.Answers == prereg.AnswersAuto)
}

func unitOf(p *prereg.Protocol) string {
	if p.Workload.Load == prereg.LoadUsers {
		return rows.UnitUsers
	}
	return rows.UnitRate
}

// scaleOf is the prompts' length over the trace's own.
func scaleOf(w *rows.Workload) float64 {
	const nominal = 512 // the block of a trace that has no ids
	if w == nil || w.Form == rows.FormMessages || w.BlockTokens == 0 {
		return 1
	}
	return float64(w.BlockTokens) / float64(*cmp.Or(w.TraceBlockTokens, new(nominal)))
}

// pointsNear returns the few whole points of an arm whose loads lie nearest to its knee. None is a closed loop of requests.
func pointsNear(points []rows.Point, arm string, load float64) (near []*rows.Point) {
	const few, reach = 4, 0.3
	off := func(p *rows.Point) float64 { return math.Abs(math.Log(*loadOf(p) / load)) }
	for i := range points {
		if p := &points[i]; p.Arm == arm && p.Result != rows.Void && p.Observed.Concurrency == 0 && p.OK > p.Users && whole(p.Observed, p.Judged) {
			near = append(near, p)
		}
	}
	slices.SortStableFunc(near, func(a, b *rows.Point) int { return cmp.Compare(math.Round(1e6*off(a)), math.Round(1e6*off(b))) })
	for i, p := range near {
		if i == few || i > 0 && off(p) > reach {
			return near[:i]
		}
	}
	return near
}

// meanOver is nil unless every point has the figure.
func meanOver(points []*rows.Point, of func(*rows.Point) *float64) *float64 {
	var values []float64
	for _, p := range points {
		v := of(p)
		if v == nil {
			return nil
		}
		values = append(values, *v)
	}
	if len(values) == 0 {
		return nil
	}
	return new(mean(values))
}

// brokenLimit names the part of the SLO that an arm comes nearest to at its knee.
func brokenLimit(slo prereg.SLO, knees []knee, near []*rows.Point) (name string) {
	if !slices.ContainsFunc(knees, func(k knee) bool { return !setByErrors(k) }) {
		return "failures"
	}
	for _, k := range knees { // a cliff shows only in the points that failed
		if k.fail != nil && k.fail.Users > 0 {
			near = append(slices.Clip(near), k.fail)
		}
	}
	_, quantile := SLOQuantile(slo)
	most := 0.0
	against := func(part string, limit time.Duration, of func(*rows.Point) rows.Quantiles) {
		if ms := meanOver(near, func(p *rows.Point) *float64 { return quantile(of(p)) }); ms != nil && limit > 0 && *ms/limit.Seconds() > most {
			name, most = part, *ms/limit.Seconds()
		}
	}
	against("ttft", slo.TTFT, func(p *rows.Point) rows.Quantiles { return p.TTFTMs })
	against("tpot", slo.TPOT, func(p *rows.Point) rows.Quantiles { return p.TPOTMs })
	against("e2e", slo.E2E, func(p *rows.Point) rows.Quantiles { return p.E2EMs })
	against("stall", slo.Stall, func(p *rows.Point) rows.Quantiles { return *cmp.Or(p.StallMs, &rows.Quantiles{}) })
	return name
}

func setWork(k *rows.ArmKnee, near []*rows.Point) {
	if k.RequestsPerS = &k.Estimate; k.Unit == rows.UnitUsers {
		k.RequestsPerS = meanOver(near, func(p *rows.Point) *float64 { return p.AchievedQPS })
	}
	aSecond := func(each func(*rows.Point) *float64) *float64 {
		if tokens := meanOver(near, each); tokens != nil && k.RequestsPerS != nil {
			return new(*tokens * *k.RequestsPerS)
		}
		return nil
	}
	k.PromptTokensPerS = aSecond(func(p *rows.Point) *float64 { return divide(number(p.Tokens.Prompt), number(&p.OK)) })
	k.OutputTokensPerS = aSecond(func(p *rows.Point) *float64 { // each user opens with a turn of one token, which is no part of the load
		return divide(number(add(new(-p.Users), p.Tokens.Output)), number(new(p.OK-p.Users)))
	})
	k.UserTokensPerS = divide(new(1000.0), meanOver(near, func(p *rows.Point) *float64 { return p.TPOTMs.P50 }))
}

func setCost(k *rows.ArmKnee, pricePerHour *float64, near []*rows.Point) {
	const million, joulesInKWh = 1e6, 3.6e6
	if perToken := divide(pricePerHour, k.OutputTokensPerS); perToken != nil {
		k.USDPerMillionTokens = new(*perToken / time.Hour.Seconds() * million)
	}
	joules := meanOver(near, func(p *rows.Point) *float64 { return p.JoulesPerToken })
	if joules != nil && k.Unit == rows.UnitUsers { // a point's own figure bears every user's cold opening turn, which writes one token
		joules = divide(meanOver(near, func(p *rows.Point) *float64 { return p.Observed.Board.MeanPowerW }), k.OutputTokensPerS)
	}
	if joules != nil {
		k.KWhPerMillionTokens = new(*joules * million / joulesInKWh)
	}
}
